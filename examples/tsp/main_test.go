package main

import (
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/javelin/javelin/work/resource"
	"github.com/javelin/javelin/work/worktest"
)

func shortestLength(t *testing.T, d distances) int64 {
	t.Helper()
	ctx := worktest.Context(t.Context())
	tour, err := solve(ctx, d, func(root Branch, bound resource.Binding) error {
		_, err := worktest.Run(ctx, root, bound)
		return err
	})
	if err != nil || len(tour) != len(d) || len(slices.Compact(slices.Sorted(slices.Values(tour)))) != len(d) {
		t.Fatalf("the tour is %v: %v", tour, err)
	}
	return d.length(tour)
}

// The optima are those that Gerhard Reinelt publishes with TSPLIB. Its files are not ours to ship.
func TestPublishedOptima(t *testing.T) {
	folder := os.Getenv("TSPLIB")
	if folder == "" {
		t.Skip("set TSPLIB to a folder of its files")
	}
	for name, want := range map[string]int64{
		"burma14": 3323, "ulysses16": 6859, "gr17": 2085, "gr24": 1272, "fri26": 937,
		"bays29": 2020, "dantzig42": 699, "att48": 10628, "eil51": 426, "berlin52": 7542,
	} {
		p, err := readFile(filepath.Join(folder, name+".tsp"))
		if err != nil {
			t.Fatal(err)
		}
		if got := shortestLength(t, p.distances); got != want {
			t.Errorf("%s: got %d, want %d", name, got, want)
		}
	}
}

// bySubsets is the dynamic program over sets of cities, which shares nothing with the search.
func bySubsets(d distances) int64 {
	rest := make([]int64, len(d)<<len(d)) // the way home from a city, with a set visited
	for set := 1<<len(d) - 1; set > 0; set-- {
		for at := range d {
			var ways []int64
			for next := range d {
				if set>>next&1 == 0 {
					ways = append(ways, int64(d[at][next])+rest[(set|1<<next)*len(d)+next])
				}
			}
			rest[set*len(d)+at] = int64(d[at][0])
			if ways != nil {
				rest[set*len(d)+at] = slices.Min(ways)
			}
		}
	}
	return rest[len(d)]
}

func TestRandomMatrices(t *testing.T) {
	improved := 0
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		d := newDistances(1 + random.IntN(12))
		longest := []int32{2, 100, maxDistance}[seed%3]
		for a := range d {
			for b := range a {
				d[a][b] = random.Int32N(longest + 1)
				d[b][a] = d[a][b]
			}
		}
		got, want := shortestLength(t, d), bySubsets(d)
		if got != want {
			t.Fatalf("seed %d: got %d, want %d", seed, got, want)
		}
		if got < d.length(goodTour(d)) {
			improved++
		}
	}
	if improved == 0 {
		t.Error("the search never had to beat the first tour")
	}
}

func TestClustersNeedFewBranches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	text := "DIMENSION: 30\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n"
	for city := range 30 {
		text += fmt.Sprintln(city+1, city%3*10_000+random.IntN(30), city%3%2*9000+random.IntN(30))
	}
	p, err := parse(text)
	ctx := worktest.Context(t.Context())
	if err == nil {
		_, err = solve(ctx, p.distances, func(root Branch, bound resource.Binding) error {
			leaves, err := worktest.Each(ctx, root, bound)
			if len(leaves) > 1000 {
				t.Errorf("the search had %d leaves", len(leaves))
			}
			return err
		})
	}
	if err != nil {
		t.Fatal(err)
	}
}

const (
	cities   = "DIMENSION: 3\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3.0 0\n3 3 4.2\nEOF\n"
	explicit = "DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: "
)

func wantDistances(t *testing.T, text string, want distances) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.tsp")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if p, err := readFile(path); err != nil || !reflect.DeepEqual(p.distances, want) {
		t.Errorf("%q gave %v, %v", text, p.distances, err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cities)
	texts := []string{cities, wide, "\ufeff" + cities, strings.ToLower(cities), "COMMENT: caf\xe9: one\nCOMMENT: two\n# mine\n" + cities + "notes"}
	for _, edit := range [][2]string{
		{"\n", "\r\n"}, {"\n", "\r"}, {"\n", " \n\n  "}, {"\n", ",,\n"}, {" ", "\t"}, {" ", "\u00a0"}, {":", " : "}, {"\nEOF\n", ""}, {"SECTION", "SECTION:"},
		{"2 3.0 0", "2,3.0,0"}, {"2 3.0 0", "2; 3e0; 0"}, {"2 3.0 0", "2, 3, 0"}, {"1 0 0\n2 3.0 0\n", "2 3 0 1 0 0 "},
	} {
		texts = append(texts, strings.ReplaceAll(cities, edit[0], edit[1]))
	}
	for _, text := range texts {
		wantDistances(t, text, distances{{0, 3, 5}, {3, 0, 4}, {5, 4, 0}})
	}
}

func TestEveryMeasureAndFormat(t *testing.T) {
	for measure, want := range map[string]int32{"EUC_2D": 14, "CEIL_2D": 15, "ATT": 5, "GEO": 1571} {
		wantDistances(t, "DIMENSION: 2\nEDGE_WEIGHT_TYPE: "+measure+"\nNODE_COORD_SECTION\n1 0 0\n2 -10 10", distances{{0, want}, {want, 0}})
	}
	for format, numbers := range map[string]string{
		"FULL_MATRIX": "9999 1 2 3 1 9999 4 5 2 4 9999 6 3 5 6 9999",
		"UPPER_ROW":   "1 2 3 4 5 6", "LOWER_COL": "1 2\n3 4 5\n6", "LOWER_ROW": "1 2 4 3 5 6", "UPPER_COL": "1 2 4 3 5 6",
		"UPPER_DIAG_ROW": "0 1 2 3 0 4 5 0 6 0", "LOWER_DIAG_COL": "0 1 2 3 0 4 5 0 6 0", "LOWER_DIAG_ROW": "0 1 0 2 4 0 3 5 6 0", "UPPER_DIAG_COL": "0 1 0 2 4 0 3 5 6 0",
	} {
		wantDistances(t, explicit+format+"\nEDGE_WEIGHT_SECTION\n"+numbers, distances{{0, 1, 2, 3}, {1, 0, 4, 5}, {2, 4, 0, 6}, {3, 5, 6, 0}})
	}
}

func TestABadFileNamesItsLine(t *testing.T) {
	edited := func(old, replacement string) string { return strings.Replace(cities, old, replacement, 1) }
	for text, want := range map[string]string{
		"":                         "no DIMENSION",
		"my cities\n" + cities:     `line 1: "my cities" is neither`,
		"TYPE: ATSP\n" + cities:    "line 1: the TYPE",
		"DIMENSION: 4\n" + cities:  "line 2: \"DIMENSION\" is on line 1 too",
		edited(": 3", ": 1001"):    "line 1: the DIMENSION",
		edited(": 3", ": 4"):       "line 6: NODE_COORD_SECTION ends after 9",
		edited(": 3", ": 2"):       "line 6: NODE_COORD_SECTION goes on",
		edited("EUC_2D", "XRAY1"):  "line 2: the EDGE_WEIGHT_TYPE",
		edited("4.2", "4,2"):       `line 6: the comma in "4,2"`,
		edited("4.2", "NaN"):       `line 6: "NaN" is not a number`,
		edited("4.2", "1e200"):     "line 6: the city is over",
		edited("2 3.0 0", "2 3.0"): "line 5: a city takes three",
		edited("1 0 0", "1 0 0 0"): "line 4: a city takes three",
		edited("2 3.0", "1 3.0"):   "line 5: city 1 is on line 4 too",
		edited("1 0 0", "0 0 0"):   "line 4: there is no city 0",
		explicit + "ROWS":          "line 3: the EDGE_WEIGHT_FORMAT",
		explicit + "UPPER_ROW":     "no EDGE_WEIGHT_SECTION",
		explicit + "UPPER_ROW\nEDGE_WEIGHT_SECTION\n1 2 3\n4 5.5 6":                       "line 6: the distance 5.5",
		explicit + "FULL_MATRIX\nEDGE_WEIGHT_SECTION\n0 1 2 3\n1 0 4 5\n2 7 0 6\n3 5 6 0": "line 7: city 3 is 7 from city 2, but 4",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

func TestThePictureHasEachCity(t *testing.T) {
	for _, places := range [][]place{nil, {{1, 1}, {1, 1}, {1, 1}}, {{0, 0}, {3, 0}, {3, 4}}} {
		var svg struct {
			Labels []int `xml:"text"`
		}
		picture := draw(places, []int{0, 2, 1})
		if err := xml.Unmarshal(picture, &svg); err != nil || !slices.Equal(svg.Labels, []int{1, 3, 2}) || strings.Contains(string(picture), "NaN") {
			t.Errorf("%v: %s", err, picture)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(cities)
	f.Add(explicit + "UPPER_ROW\nEDGE_WEIGHT_SECTION\n1 2 3 4 5 6\nDISPLAY_DATA_SECTION\n1 0 0\n2 0 1\n3 1 1\n4 1 0")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := parse(text); err == nil && len(p.distances) < 9 && shortestLength(t, p.distances) != bySubsets(p.distances) {
			t.Error("the tour is not the shortest")
		}
	})
}
