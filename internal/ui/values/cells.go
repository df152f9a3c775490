package values

import (
	"fmt"
	"strconv"
	"strings"
)

// Cell is one of a row, with the heading of its column.
type Cell struct{ Column, Text string }

// AppendCells adds a value's cells, whose columns are named after their fields: result, or result.Mass.Total.
// It refuses a value with a list in it.
func (p *Printer) AppendCells(row []Cell, name string, encoded []byte) ([]Cell, error) {
	return p.appendCells(row, name, decode(encoded))
}

// AppendLabel is AppendCells for a value that only says what a row is about. If it isn't flat, it is one cell of JSON.
func (p *Printer) AppendLabel(row []Cell, name string, encoded []byte) []Cell {
	value := decode(encoded)
	if longer, err := p.appendCells(row, name, value); err == nil {
		return longer
	}
	return append(row, Cell{name, string(p.appendJSON(nil, value))})
}

func (p *Printer) appendCells(row []Cell, name string, value any) (_ []Cell, err error) {
	switch v := value.(type) {
	case nil:
		return row, nil
	case []any:
		return nil, fmt.Errorf("%s is a list or a complex number", name)
	case map[any]any:
		for _, m := range p.membersOf(v) {
			row, err = p.appendCells(row, name+"."+m.name, m.value)
			if err != nil {
				return nil, err
			}
		}
		return row, nil
	}
	text, _ := scalar(value)
	if _, isText := value.(string); isText {
		text = Inert(text)
	}
	return append(row, Cell{name, text}), nil
}

// Inert puts an apostrophe before a text that a spreadsheet would take for a formula.
func Inert(text string) string {
	if text == "" || !strings.ContainsRune("=+-@\t\r", rune(text[0])) {
		return text
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return text
	}
	return "'" + text
}
