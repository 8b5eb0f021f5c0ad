package manage

import (
	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
)

var routes = collection[api.Page, api.ModelRoute]{
	list: api.ListModelRoutes, noun: "model route", command: "models",
	names: func(r api.ModelRoute) []string { return []string{r.ID, r.Name} },
}

type modelCommands struct {
	List   listRoutes  `cmd:"" default:"withargs" help:"List the model routes."`
	Add    addRoute    `cmd:"" help:"Route a model name to a provider."`
	Update updateRoute `cmd:"" help:"Change a route. An empty value resets its field."`
	Delete deleteRoute `cmd:"" help:"Delete a route."`
}

type listRoutes struct{}

func (listRoutes) Run(s *Session) error {
	list, err := s.client.ModelRoutes(s.ctx)
	if err != nil {
		return err
	}
	return console.List(s.Console, list, "There are no model routes. Add one with `toolgate models add`.", "NAME PROVIDER UPSTREAM SECRET FALLBACK URL",
		func(r api.ModelRoute) []string {
			return []string{r.Name, r.Provider, r.UpstreamModel, r.VaultSecret, r.Fallback, r.BaseURL}
		})
}

// RouteFlags are a route's optional fields.
type RouteFlags struct {
	Upstream *string `placeholder:"MODEL" help:"The provider's name for the model. By default the route's."`
	URL      *string `placeholder:"URL" help:"The provider's address. By default its own."`
	Secret   *string `placeholder:"NAME" help:"The vault secret with the provider's key. Bedrock needs none."`
	Fallback *string `placeholder:"MODEL" help:"The model to ask when this one fails."`

	Header []string `sep:"none" placeholder:"'NAME: VALUE'" help:"A header for the provider, not secret. Repeat it for more. They replace the route's."`
}

func (f RouteFlags) patch() (api.ModelRoutePatch, error) {
	change := api.ModelRoutePatch{UpstreamModel: f.Upstream, BaseURL: f.URL, VaultSecret: f.Secret, Fallback: f.Fallback}
	if f.Header == nil {
		return change, nil
	}
	headers, err := api.ParseHeaders(f.Header)
	change.Headers = &headers
	return change, err
}

type addRoute struct {
	Name     string `arg:"" help:"The model name that requests give. A trailing * matches any rest."`
	Provider string `required:"" enum:"openai,openai_responses,anthropic,bedrock" placeholder:"NAME" help:"openai, openai_responses, anthropic or bedrock."`
	RouteFlags
}

func (c *addRoute) Run(s *Session) error {
	fields, err := c.patch()
	if err != nil {
		return err
	}
	route, err := s.client.CreateModelRoute(s.ctx, fields.Apply(api.ModelRouteSpec{Name: c.Name, Provider: c.Provider}))
	return routed(s, route, err)
}

type updateRoute struct {
	Route    string  `arg:"" help:"Its name or id."`
	Name     *string `placeholder:"NAME" help:"Its new name."`
	Provider *string `placeholder:"NAME" help:"openai, openai_responses, anthropic or bedrock."`
	RouteFlags
}

func (c *updateRoute) Run(s *Session) error {
	change, err := c.patch()
	if err != nil {
		return err
	}
	change.Name, change.Provider = c.Name, c.Provider
	id, err := routes.id(s, c.Route)
	if err != nil {
		return err
	}
	route, err := s.client.UpdateModelRoute(s.ctx, id, change)
	return routed(s, route, err)
}

func routed(s *Session, route api.ModelRoute, err error) error {
	if err != nil {
		return err
	}
	return s.Done(route, "The model %s goes to %s.", route.Name, words(route.Provider, route.UpstreamModel, route.BaseURL))
}

type deleteRoute struct {
	Route string `arg:"" help:"Its name or id."`
	Why
}

func (c *deleteRoute) Run(s *Session) error {
	route, err := remove(s, routes, c.Route, api.DeleteModelRoute, c.Why)
	if err != nil {
		return err
	}
	return s.Done(route, "Deleted the model route %s.", route.Name)
}
