package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func read(text string) ([][]float64, error) { return readInto(&table{}, text) }

func readInto(file *table, text string) (all [][]float64, err error) {
	err = file.read(strings.NewReader(text), func(point []float64) error {
		all = append(all, slices.Clone(point))
		return nil
	})
	return all, err
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"1.5,2\n-3,4e1", "x,y\r\n1.5,2\r\n\r\n-3,40\r\n", "1.5;2\r-3;40\r", "My points\n\nx\ty\n1.5\t2\n-3\t40\n",
		" 1.5   2\n  -3  40", `"1.5","2"` + "\n,\n" + `"-3","40"`, "1.5, 2,,\n# a note\n-3, 40,,", "height 1,height 2\n1.5,2\n-3,40",
		"1,5;2\n-3;40", "1,500\t2,0\n-3\t4,0e1", "1,5 2\n-3 40", `"1,5",2` + "\n-3,40", "1.5,2,setosa\n-3,40,",
	} {
		if got, err := read(text); fmt.Sprint(got) != "[[1.5 2] [-3 40]]" || err != nil {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func TestColumnsKeepTheirHeadingsOrAreLeftOutAloud(t *testing.T) {
	for _, c := range []struct {
		text, headings, names string
		leftOut               int
	}{
		{"x,y\n1.5,2\n-3,40", "", "x y", 0},
		{"A title\n1.5,2\n-3,40", "", "x1 x2", 0},
		{`"","x","y"` + "\n" + `"1",1.5,2` + "\n" + `"2",-3,40`, "", "x y", 1}, // R's write.csv
		{`"";"x";"y"` + "\n" + `"1";1,5;2` + "\n" + `"2";-3;40`, "", "x y", 1}, // write.csv2
		{`"x" "y"` + "\n" + `"7" 1.5 2` + "\n" + `"9" -3 40`, "", "x y", 1},    // write.table
		{"\tx\ty\n0\t1.5\t2\n1\t-3\t40", "", "x y", 1},                         // pandas
		{",x,y,note\n0,1.5,2,\n1,-3,40,late", "", "x y", 2},
		{"x,y,kind\n-,-,\n1.5,2,a\n-3,40,b", "", "x y", 1},
		{"x y\n--- ---\n1.5 2\n-3 40", "", "x y", 0},
		{",0,1\n0,1.5,2\n1,-3,40", "", "0 1", 1},
		{",Unnamed: 0,x,y\n0,0,1.5,2\n1,1,-3,40", "", "x y", 2},
		{"day,x,kind,y\n2026-01-02 10:00,1.5," + `"a; b, c"` + ",2\n2026-01-03 10:00,-3,7SK,40", "", "x y", 2},
		{"country,2020,2021\nFR,1.5,2\nDE,-3,40", "yes", "2020 2021", 1},
		{"=cmd(),y\x1b[2J\n1.5,2\n-3,40", "", "'=cmd() y [2J", 0},
	} {
		file := table{headings: c.headings}
		got, err := readInto(&file, c.text)
		if fmt.Sprint(got) != "[[1.5 2] [-3 40]]" || err != nil || strings.Join(file.names, " ") != c.names || len(file.notes) != c.leftOut {
			t.Errorf("%q gave %v, %v, %q and %q", c.text, got, err, file.names, file.notes)
		}
	}
}

func TestABadTableNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"x,y\n":                              "no row of numbers",
		"1,2\r\n\r\n3":                       "line 3: it has 1 values, not 2",
		"1;2\n1,400;2":                       `the comma in "1,400" on line 2 may be`,
		"1.400;2,5":                          `both "1.400" on line 1 and "2,5" on line 1`,
		"x,y\nlost,2\n3,4":                   `line 3: value 1, "3", is a number`,
		"x,y,z\n1,5,\n3,4,5":                 `line 3: value 3, "5", is a number`,
		"country,2020,2021\nFR,1,5":          "line 1: it may be a point, or headings",
		"0,1,2\n5,1,5":                       "line 1: it may be a point, or headings",
		"1,2\n#N/A,4":                        `line 2: value 1, "#N/A"`,
		`"1,400.5",2`:                        `line 1: value 1, "1,400.5"`,
		"NaN,NaN\n1,2":                       `line 1: value 1, "NaN"`,
		"1,2\n,4":                            `line 2: value 1, ""`,
		"1,2\nNaN,4":                         `line 2: value 1, "NaN"`,
		"x,y\nNA,2\n3,4":                     `line 2: value 1, "NA"`,
		"1\n" + strings.Repeat("1", maxLine): "line 2 is over 1 MiB",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %s", text, err, want)
		}
	}
}

func FuzzReadTable(f *testing.F) {
	f.Add("x;y\r1.5;2\r\n-3;4")
	f.Fuzz(func(t *testing.T, text string) {
		all, _ := read(text)
		for _, point := range all {
			if len(point) == 0 || len(point) != len(all[0]) || slices.ContainsFunc(point, math.IsNaN) {
				t.Errorf("the points are %v", all)
			}
		}
	})
}
