package layout

import (
	"go/ast"
	"go/token"
	"slices"
	"testing"
)

// headerFaults finds the if and switch statements whose headers do more than declare what their conditions need.
// A reader takes a header for a question, and so misses an effect there.
func headerFaults(s source) (faults []string) {
	for node := range ast.Preorder(s.syntax) {
		first, conditions := splitHeader(node)
		if first == nil {
			continue
		}
		declaration, ok := first.(*ast.AssignStmt)
		switch {
		case !ok || declaration.Tok != token.DEFINE:
			faults = append(faults, s.fault(node, "the header hides an effect; give that a line of its own"))
		case !mentionsAny(conditions, declaration.Lhs):
			faults = append(faults, s.fault(node, "the condition needs nothing that the header declares; declare it above"))
		}
	}
	return faults
}

// splitHeader returns the statement before the semicolon of an if or a switch, or nil, and all that is tested after it.
func splitHeader(node ast.Node) (first ast.Stmt, conditions []ast.Node) {
	switch node := node.(type) {
	case *ast.IfStmt:
		return node.Init, []ast.Node{node.Cond}
	case *ast.TypeSwitchStmt:
		return node.Init, []ast.Node{node.Assign}
	case *ast.SwitchStmt:
		if node.Tag != nil {
			conditions = append(conditions, node.Tag)
		}
		for _, clause := range node.Body.List {
			for _, condition := range clause.(*ast.CaseClause).List {
				conditions = append(conditions, condition)
			}
		}
		return node.Init, conditions
	}
	return nil, nil
}

func mentionsAny(conditions []ast.Node, declared []ast.Expr) bool {
	for _, condition := range conditions {
		for node := range ast.Preorder(condition) {
			mention, ok := node.(*ast.Ident)
			if ok && slices.ContainsFunc(declared, func(name ast.Expr) bool { return name.(*ast.Ident).Name == mention.Name }) {
				return true
			}
		}
	}
	return false
}

func TestNoHeaderHidesAnEffect(t *testing.T) {
	for _, s := range sources(t) {
		for _, fault := range headerFaults(s) {
			t.Error(fault)
		}
	}
}

func TestTheRuleOfHeaders(t *testing.T) {
	for statement, want := range map[string]int{
		`if ready {}`:                             0,
		`if err := f(); err != nil {}`:            0,
		`if v, ok := m[k]; ok { use(v) }`:         0,
		`switch n := f(); { case n > 0: }`:        0,
		`switch n := f(); n {}`:                   0,
		`if err = f(); err != nil {}`:             1,
		`if all = append(all, x); ready {}`:       1,
		`if out.Put(msg); ready {}`:               1,
		`if out <- msg; ready {}`:                 1,
		`if a {} else if n++; n > 2 {}`:           1,
		`if v := f(); ready { use(v) }`:           1,
		`switch n += 2; { case n > 0: }`:          1,
		`switch f(); x.(type) {}`:                 1,
		`switch v := f(); { case ready: use(v) }`: 1,
	} {
		if faults := headerFaults(sample(t, "deque", "func g() { "+statement+" }")); len(faults) != want {
			t.Errorf("%s: got %q, want %d faults", statement, faults, want)
		}
	}
}
