package portal

import (
	"strconv"

	"toolgate/shared/api"
)

func trustForms(v *visit, s api.Server) []form {
	at := "servers/" + s.ID
	forms := []form{blockForm(v, at, s.Name, s.Blocked)}
	if s.TrustState == api.TrustQuarantined {
		forms = append(forms, v.fill(form{
			Action: at + "/release", Open: "Lift quarantine", Title: "Lift the quarantine", Submit: "Lift quarantine",
			Intro: "The server becomes unknown. A block stays until you lift it too.", Fields: []field{reasonField(true)},
		}))
	} else {
		forms = append(forms, v.fill(form{
			Action: at + "/quarantine", Open: "Quarantine", Title: "Quarantine " + s.Name, Submit: "Quarantine", Tone: "danger",
			Intro: "Its privileged tools are denied, and only a person can lift that.",
			Fields: []field{reasonField(true), {
				Name: "blocked", Label: "Block it too", Kind: "check", Value: "on",
				Help: "Without a block its read tools still run, and their results taint the conversation.",
			}},
		}))
	}
	if s.TrustState == api.TrustApproved && !s.AwaitsReview() || s.CapabilityHash == "" || s.Updating {
		return forms
	}
	approve := v.fill(form{
		Action: at + "/approve", Open: "Approve", Title: "Approve " + s.Name, Submit: "Approve these definitions", Tone: "primary",
		Intro:  "This approves exactly the definitions on this page.",
		Fields: approvalFields(s),
	})
	if approve.Refused && v.refusal.Code == "stale_capability_hash" { // The new definitions are to be read, so no dialog covers them.
		approve.Refused, approve.Error, v.placed = false, "", false
		v.refusal.Message = "Nothing was approved: the server's tools changed while you were reading. Review them again."
	}
	return append(forms, approve)
}

func approvalFields(s api.Server) []field {
	fields := []field{hidden("capability_hash", s.CapabilityHash), reasonField(true)}
	if offer := s.SecretOffer; offer != nil && offer.Problem == "" {
		fields = append(fields, hidden("offered_secret", offer.VaultSecret), field{
			Name: "use_secret", Kind: "check", Value: ticked(offer.Default),
			Label: "Use its integration's secret, " + offer.VaultSecret + ", for calls",
			Help:  "It is sent for " + offer.Users() + ", unless a request brings its own credential.",
		})
	}
	return append(fields, onChangeField(s), field{
		Name: "unsigned", Label: "I cannot verify its publisher", Kind: "check",
		Help: "It is marked unsigned instead, and only its read tools run.",
	})
}

func onChangeField(s api.Server) field {
	return field{
		Name: "on_change", Label: "When its tools change", Kind: "select", Value: string(s.OnChange),
		Options: []option{
			{Value: string(api.OnChangeServer), Label: "Stop all its privileged tools"},
			{Value: string(api.OnChangeTool), Label: "Stop only the new and changed ones"},
		},
		Help: "They run again once the change is approved, or undone.",
	}
}

func blockForm(v *visit, at, name string, blocked bool) form {
	if blocked {
		return v.fill(form{Action: at + "/unblock", Open: "Unblock", Title: "Unblock " + name, Submit: "Unblock", Fields: []field{reasonField(true)}})
	}
	return v.confirmation(at+"/block", "Block", "Block "+name, "Every call is denied at once, even in a conversation that has begun.", true)
}

func upkeepForms(v *visit, s api.Server) []form {
	at, secret := "servers/"+s.ID, s.VaultSecret
	if s.SecretOffer != nil {
		secret = s.SecretOffer.VaultSecret
	}
	remove := v.confirmation(at+"/delete", "Remove", "Remove "+s.Name, "Its review ends. "+
		"A block or a quarantine stays, and discovery brings it back if its source still reports it.", false)
	onChange := v.fill(form{
		Action: at + "/on-change", Open: "On change", Title: "Choose what a change stops", Submit: "Save choice",
		Fields: []field{onChangeField(s), reasonField(true)},
	})
	if s.Auth == api.PerUser {
		return []form{onChange, timeoutForm(v, s), remove}
	}
	return []form{
		v.fill(form{Action: at + "/secret", Open: "Set credential", Title: "Set the server's credential", Submit: "Save", Fields: []field{
			v.secretField("vault_secret", secret, "Used by requests for this server that bring no credential."),
			reasonField(true),
		}}),
		onChange,
		timeoutForm(v, s),
		remove,
	}
}

const timeoutField = "call_timeout_seconds"

func timeoutForm(v *visit, s api.Server) form {
	seconds := field{
		Name: timeoutField, Label: "Seconds for a call", Kind: "number",
		Help: "From 1 to 290. Leave it empty for the organisation's setting.",
	}
	if s.CallTimeoutSeconds > 0 {
		seconds.Value = strconv.Itoa(s.CallTimeoutSeconds)
	}
	return v.fill(form{
		Action: "servers/" + s.ID + "/timeout", Open: "Timeout", Title: "Set the server's timeout",
		Submit: "Save timeout", Fields: []field{seconds, reasonField(true)},
	})
}

func setServerTimeout(v *visit) (_ outcome, err error) {
	change := api.ServerPatch{CallTimeoutSeconds: new(0)}
	if v.typed(timeoutField) != "" {
		change.CallTimeoutSeconds, err = v.number(timeoutField)
	}
	if err != nil {
		return outcome{}, err
	}
	return patchServer(v, change, "The timeout has been saved.")
}

func toolForms(v *visit, t api.Tool) []form {
	if !v.Can(api.InventoryControl) {
		return nil
	}
	at := "servers/" + t.ServerID + "/tools/" + t.ID
	if t.Kind.IsContent() { // Its class is fixed.
		return []form{blockForm(v, at, t.Name, t.Blocked)}
	}
	return []form{
		v.fill(form{Action: at + "/class", Open: "Reclassify", Title: "Reclassify " + t.Name, Submit: "Reclassify", Fields: []field{
			hidden("digest", t.Digest),
			{Name: "privilege_class", Label: "Class", Kind: "select", Value: t.Class, Options: options(classes...), Help: "Every class but read is privileged."},
			reasonField(true),
		}}),
		blockForm(v, at, t.Name, t.Blocked),
	}
}
