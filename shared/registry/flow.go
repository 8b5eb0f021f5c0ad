package registry

// HasFlow reports whether the row has its flow facts. One that was stored in format 1 has none until it is
// brought up to date, and they must then be derived from its definition.
func (t *Tool) HasFlow() bool { return t.RuleFlow != nil }
