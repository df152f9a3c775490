package tasklist

import (
	"bytes"
	"encoding/csv"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func readRows(text string) (*List, error) { return Open(nil, "-", strings.NewReader(text)) }

func openRows(t testing.TB, text string) *List {
	t.Helper()
	l, err := readRows(text)
	must(t, err)
	t.Cleanup(l.Close)
	return l
}

func TestATableIsTheSameHoweverItIsSaved(t *testing.T) {
	forms := asSaved(t, "name,gap\nbéta,0.5\n\"c, \"\"d\"\"\",\n7,\"-3\"\n")
	for form, text := range map[string]string{
		"with semicolons":        "name;gap\nbéta;0.5\n\"c, \"\"d\"\"\";\n7;-3\n",
		"with tabs":              "name\tgap\nbéta\t0.5\n\"c, \"\"d\"\"\"\t\n7\t-3\n",
		"with bars":              "name|gap\nbéta|0.5\n\"c, \"\"d\"\"\"|\n7|-3\n",
		"with Excel's hint":      "sep=:\rname:gap\rbéta:0.5\r\"c, \"\"d\"\"\":\r7:-3\r",
		"with padding":           "name , gap\t\nbéta ,  0.5\t\n \"c, \"\"d\"\"\", \t\n7, -3\t\n",
		"with empty cells about": ",,,\nname,gap,,\nbéta,0.5,,\n,,,\n\"c, \"\"d\"\"\",,,\n7,-3,,\n,,,\n",
	} {
		forms[form] = text
	}
	for form, text := range forms {
		t.Run(form, func(t *testing.T) {
			l := openRows(t, text)
			if !slices.Equal(l.Headings, []string{"name", "gap"}) {
				t.Errorf("the headings are %q", l.Headings)
			}
			wantTasks(t, l, [][]string{{"béta", "0.5"}, {`c, "d"`, ""}, {"7", "-3"}})
		})
	}
}

func TestUnusualTablesAreReadAsTheyAreMeant(t *testing.T) {
	cases := map[string]struct {
		text          string
		headings, row []string
	}{
		"a bar in a heading":              {"a,P(x|y)\n1,2\n", []string{"a", "P(x|y)"}, []string{"1", "2"}},
		"a semicolon in a heading":        {"a,b; in m\n1,2\n", []string{"a", "b; in m"}, []string{"1", "2"}},
		"a comma in a heading":            {"a;b, in m\n1;2\n", []string{"a", "b, in m"}, []string{"1", "2"}},
		"commas in a heading and a cell":  {"a\tb,c\n1\tx,y\n", []string{"a", "b,c"}, []string{"1", "x,y"}},
		"pandas' row numbers, with tabs":  {"\tseed\n0\t5\n", []string{"", "seed"}, []string{"0", "5"}},
		"R's row numbers":                 {"\"\",\"seed\"\n\"1\",5\n", []string{"", "seed"}, []string{"1", "5"}},
		"two lines in a cell, from a Mac": {"a,b\r\"x\ny\",2\r", []string{"a", "b"}, []string{"x\ny", "2"}},
		"headings that differ in case":    {"T,t\n300,5\n", []string{"T", "t"}, []string{"300", "5"}},
		"a list of numbers in a cell":     {"a,b\n\"1,2\",3\n", []string{"a", "b"}, []string{"1,2", "3"}},
		"a total that is a value":         {"a,b\ntotal,1\n", []string{"a", "b"}, []string{"total", "1"}},
		"separators in an only column":    {"a\nx;y|z\n", []string{"a"}, []string{"x;y|z"}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			l := openRows(t, c.text)
			if !slices.Equal(l.Headings, c.headings) {
				t.Errorf("the headings are %q, want %q", l.Headings, c.headings)
			}
			wantTasks(t, l, [][]string{c.row})
		})
	}
}

func TestATableWithOnlyHeadingsIsAnEmptySource(t *testing.T) {
	if got := openRows(t, "a,b\n").Empty(); got != "the standard input" {
		t.Errorf("the empty source is %q", got)
	}
}

var badTables = map[string]string{
	"a,b\nx,0.1\ny,0.2\nTotal,0.3\n": "line 4: it has the totals",
	"a\n\u22123\n":                   "type it as -3",
	"a\n０．５\n":                       "type it as 0.5",
	"":                               "is empty",
	"PK\x03\x04":                     "is a workbook",
	"1,2\n3,4\n":                     "line 1: the heading 1 is a number",
	"x,1e-3\ny,1e-4\n":               "the heading 1e-3 is a number",
	"a,b,a\n":                        `two columns have the heading "a"`,
	"My runs,\r\n\r\na,b\r\n":        "line 3: it has 2 cells for 1 heading; start the table with its headings",
	"sep=;\na;b\n1\n":                "line 3: it has 1 cell for 2 headings",
	"a,b\n1,2\n\uFEFFa,b\n":          "line 3: it repeats the headings",
	"a;b\n1;0,5\n":                   "line 2: 0,5 may have a decimal comma",
	"a;b|c\n1;2|3\n":                 `have both ';' and '|'`,
	"a,b\n5\" disk,2\n":              "line 2: bare \"",
	"a,b\n\"open,2\n3,4\n":           "line 2: extraneous or missing \"",
	"a\nb\xe9ta\n":                   "line 2: it isn't in UTF-8",
	"a\x00,\x00b\x00\n\x00":          "line 1: it has a zero byte",
}

func TestAnAmbiguousTableIsRefusedWithItsLineAndCause(t *testing.T) {
	for text, want := range badTables {
		_, err := readRows(text)
		wantError(t, err, want)
	}
}

// FuzzTable checks that each row of a table that is accepted fits its headings, and can be a program's arguments.
// Saved again with commas, the table must be the same.
func FuzzTable(f *testing.F) {
	for text := range badTables {
		f.Add(text)
	}
	f.Add("name,gap\r\n\"c, \"\"d\"\"\",1\r\n")
	f.Add("\xff\xfea\x00\t\x00b\x00\n\x001\x00\t\x002\x00")
	f.Fuzz(func(t *testing.T, text string) {
		l, err := readRows(text)
		if err != nil {
			return
		}
		defer l.Close()
		rows := collect(t, l.Tasks())
		for _, row := range rows {
			if len(row) != len(l.Headings) || strings.ContainsRune(strings.Join(row, ""), 0) {
				t.Fatalf("the row %q is under the headings %q", row, l.Headings)
			}
		}
		saved := bytes.NewBufferString("sep=,\n")
		must(t, csv.NewWriter(saved).WriteAll(append([][]string{l.Headings}, rows...)))
		again := openRows(t, saved.String())
		if got := collect(t, again.Tasks()); !slices.Equal(again.Headings, l.Headings) || !reflect.DeepEqual(got, rows) {
			t.Fatalf("%q and %q became %q and %q", l.Headings, rows, again.Headings, got)
		}
	})
}
