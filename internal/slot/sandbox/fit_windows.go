package sandbox

// Windows allows millions of handles.
func allowances() []allowance { return nil }
