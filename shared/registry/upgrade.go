package registry

import (
	"toolgate/shared/table"
)

// A FlowUpgrade is how far an organisation's stored tools have been given their flow facts.
type FlowUpgrade struct {
	After string `json:"after,omitzero"` // The id of the last tool that has been dealt with.
	Done  bool   `json:"done,omitzero"`
}

// FlowUpgradeKey addresses that row. It lies beside the graph, which is not complete until the upgrade is.
func FlowUpgradeKey(org string) table.Key {
	key := graphKey(org)
	key.Sort = "flow upgrade"
	return key
}
