package supervisor

// archCalls is empty, since this architecture has only the newer forms of the plain calls.
var archCalls []uint32
