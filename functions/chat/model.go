package chat

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/remedy"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
	"toolgate/shared/web"
)

// A modelChoice is where a model's name leads.
type modelChoice struct {
	route        api.ModelRoute
	providerName string // The provider's own name for the model.
}

// chooseModel finds the route for a name that a caller may use.
func chooseModel(caller *auth.Caller, routes registry.Routes, name string) (modelChoice, error) {
	if !caller.Principal.Scope.Models.Match(name) {
		return modelChoice{}, api.Errorf(http.StatusForbidden, "permission_denied",
			"This key may not use the model %.200q.", name).About("model")
	}
	route, providerName, found := routes.Resolve(name)
	if !found {
		return modelChoice{}, api.Errorf(http.StatusNotFound, "model_not_found",
			"No model route matches %.200q. GET /v1/models lists the models, and POST /api/v1/model-routes adds one.",
			name).About("model")
	}
	return modelChoice{route, providerName}, nil
}

// A wantedModel is a model with the reads of its key's binding and of its lessons.
type wantedModel struct {
	modelChoice
	binding *table.Wanted[vault.Binding] // Nil if the route has no key.
	lessons remedy.Wanted
}

func wantModel(b *table.Batch, org string, choice modelChoice, lessons remedy.Wanted) wantedModel {
	wanted := wantedModel{modelChoice: choice, lessons: lessons}
	if name := choice.route.VaultSecret; name != "" {
		wanted.binding = vault.Want(b, org, name)
	}
	return wanted
}

// openChain returns the request's model, followed by its fallbacks. A fallback's key is read only when it is needed.
func (x *exchange) openChain(ctx context.Context, wanted wantedModel) (conv.Model, error) {
	if err := wanted.check(x.Prompt); err != nil {
		return nil, err
	}
	first, err := x.openModel(ctx, wanted)
	// A key that cannot be had is the provider's failure, which the chain meets like any other.
	failure, worded := errors.AsType[*api.Error](err)
	canFallBack := worded && failure.Status == http.StatusBadGateway && wanted.route.Fallback != ""
	if err != nil && !canFallBack {
		return nil, err
	}
	chain := &provider.Chain{FellBack: x.fellBack}
	chain.Links = []provider.Link{{Name: x.Model, Open: func(context.Context) (conv.Model, error) { return first, err }}}

	name := wanted.route.Fallback
	for n := 0; name != "" && n < registry.MaxFallbacks; n++ {
		route, providerName, found := x.routes.Resolve(name)
		if found && x.caller.Principal.Scope.Models.Match(name) {
			chain.Links = append(chain.Links, x.fallback(name, modelChoice{route, providerName}))
		}
		name = route.Fallback
	}
	return chain, nil
}

func (x *exchange) fallback(name string, choice modelChoice) provider.Link {
	return provider.Link{Name: name, Open: func(ctx context.Context) (conv.Model, error) {
		var b table.Batch
		org := x.caller.Org.ID
		wanted := wantModel(&b, org, choice, remedy.Want(&b, org, x.credential.PrincipalID(), name))
		if err := x.Store.Read(ctx, &b); err != nil {
			return nil, err
		}
		return x.openModel(ctx, wanted)
	}}
}

func (x *exchange) fellBack(name string, cause error) {
	message := fmt.Sprintf("The fallback %q answered, as it had begun this turn.", name)
	if cause != nil {
		message = fmt.Sprintf("The fallback %q answered. %v", name, cause)
	}
	x.warn(conv.Warning{Code: "model_fallback", Message: message})
}

// openModel returns a model whose batch has been read.
func (x *exchange) openModel(ctx context.Context, wanted wantedModel) (conv.Model, error) {
	endpoint, err := registry.Endpoint(wanted.route.ModelRouteSpec)
	if err != nil {
		return nil, err
	}
	to := provider.Route{Egress: x.Egress, Endpoint: endpoint, Name: wanted.providerName, Headers: wanted.route.Headers}
	if wanted.binding != nil {
		err = x.addKey(ctx, &to, wanted.binding.Row().Value)
	}
	origin := provider.Digest(fmt.Sprintf("%q %q %q", wanted.route.Provider, endpoint, wanted.providerName))
	keep := func(ctx context.Context, before, now remedy.Lessons) {
		if err := wanted.lessons.Replace(ctx, x.Store, origin, before, now); err != nil {
			web.Log(ctx).Warn("a route's lessons were not stored, and will be learnt again", "error", err.Error())
		}
	}
	return &remedy.Model{
		Route: to, Open: wanted.modelAt, OpenResponses: wanted.responsesAt,
		Origin: origin, Lessons: wanted.lessons.Of(origin), Keep: keep,
	}, err
}

func (x *exchange) addKey(ctx context.Context, to *provider.Route, binding vault.Binding) (err error) {
	if !registry.KeyMayGo(binding.Covers, to.Endpoint) {
		refusal := vault.NotAllowed().About("model")
		refusal.Message = "The vault secret of this model's route is missing or revoked, " +
			"or its allowed_urls do not cover the route's base_url."
		return refusal
	}
	org := x.caller.Org.ID
	to.Refused = func() { x.Vault.Forget(org, binding) }
	to.Key, err = x.Vault.ModelKey(ctx, org, binding)
	if unminted, ok := errors.AsType[*vault.MintError](err); ok {
		return provider.Unauthorised("The vault secret of this model's route gave no token: %v.", unminted)
	}
	return err
}
