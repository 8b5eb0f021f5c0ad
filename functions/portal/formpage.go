package portal

import "toolgate/shared/api"

// formPage is a page that is one form, with a way back to its list.
type formPage struct {
	Back, BackLabel string
	Form            form
	Actions         []form // Each opens over the page.
	Notes           []note
}

type note struct{ Tone, Text string }

func (v *visit) formView(section, title string, page formPage) view {
	page.Form = v.fill(page.Form)
	return view{template: "form-page", section: section, Title: title, Data: page}
}

// secretField names a vault secret, and suggests those that the key may list.
func (v *visit) secretField(name, value, help string) field {
	f := field{Name: name, Label: "Vault secret", Value: value, Help: help}
	if v.Can(api.VaultWrite) {
		secrets, _ := api.ReadAll(v.ctx, v.client, api.ListSecrets, api.Page{}) // A name can be typed without them.
		f.Options = options(each(secrets, func(s api.Secret) string { return s.Name })...)
	}
	return f
}
