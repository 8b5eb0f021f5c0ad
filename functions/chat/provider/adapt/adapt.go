// Package adapt changes a prompt to the nearest one that a model takes. A provider applies a change when the
// model's name shows the need for it, and a remedy does when the model has refused.
package adapt

import (
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

// A Mend changes one thing in a prompt, and returns what the caller must be told. It returns "" if the prompt
// needed no change. It never writes to what the prompt points to, which later rounds and fallbacks share.
type Mend func(p *conv.Prompt) (told string)

// Warning returns what a Mend said as a warning.
func Warning(told string) conv.Warning { return conv.Warning{Code: "option_adapted", Message: told} }

// Apply applies mends in order.
func Apply(p *conv.Prompt, mends ...Mend) []conv.Warning {
	var warnings []conv.Warning
	for _, mend := range mends {
		if told := mend(p); told != "" {
			warnings = append(warnings, Warning(told))
		}
	}
	return warnings
}

// sent returns an object of a request that came as Messages. A provider of that format
// gets such a request's fields as they were sent, so a Mend changes both them and the Options.
func sent(p *conv.Prompt, name string) rawjson.Object {
	members, _ := rawjson.Members(p.Native.In(conv.Messages).Get(name))
	return members
}

// setSent replaces a field of a request that came as Messages. The Options must be made to say the same.
func setSent(p *conv.Prompt, name string, value rawjson.Value) {
	if p.Native.Dialect != conv.Messages {
		return
	}
	if rawjson.Absent(p.Native.Members.Get(name)) {
		p.Native.Covered = append(slices.Clip(p.Native.Covered), name)
	}
	p.Native.Members = with(p.Native.Members, name, value)
}

// setOutput replaces a member of output_config, or with nil removes it.
func setOutput(p *conv.Prompt, name string, value rawjson.Value) {
	config := sent(p, "output_config").Without(name)
	if value != nil {
		config = with(config, name, value)
	}
	if len(config) == 0 {
		dropSent(p, "output_config")
		return
	}
	setSent(p, "output_config", config.JSON())
}

// dropSent removes fields of a request in any format.
func dropSent(p *conv.Prompt, names ...string) { p.Native.Members = p.Native.Members.Without(names...) }

// with returns a copy of an object in which a member is set.
func with(object rawjson.Object, name string, value rawjson.Value) rawjson.Object {
	object = slices.Clone(object)
	object.Set(name, value)
	return object
}
