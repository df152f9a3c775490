package layout

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

func TestTheManualListsEveryPackage(t *testing.T) {
	page, err := os.ReadFile(filepath.Join("..", "..", "..", "docs", "packages.md"))
	if err != nil {
		t.Fatal(err)
	}
	var listed, listedWithAllBelow []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z0-9/]+?)(/\\.\\.\\.)?`").FindAllStringSubmatch(string(page), -1) {
		listed = append(listed, row[1])
		if row[2] != "" {
			listedWithAllBelow = append(listedWithAllBelow, row[1])
		}
	}
	for _, s := range sources(t) {
		isFixture := within(s.folder(), "internal/e2e/testdata")
		if !isFixture && !slices.Contains(listed, s.folder()) && !withinAny(s.folder(), listedWithAllBelow) {
			t.Errorf("docs/packages.md lacks %s", s.folder())
			listed = append(listed, s.folder())
		}
	}
}
