package gate

import (
	"context"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/history"
	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
)

// AdmitResources returns those of the resources that a server has just listed which the caller may be shown.
// The call is a ResourceRead at that server, without arguments.
//
// A resource is left out if a read of it would be denied, or if its entry looks like injected instructions.
// Nobody has reviewed the others, and their names can be a stranger's text, as subjects of mail are. So they count
// as read from the server before they are returned, though never as private data: many clients list as they connect,
// and that alone must not lead to a question. A list sends the server nothing of the caller's, and is no action.
func (g *Gate) AdmitResources(
	ctx context.Context, call Call, listed []mcpclient.Resource,
) ([]mcpclient.Resource, error) {
	if len(listed) == 0 {
		return nil, nil
	}
	facts, err := g.Load(ctx, call)
	if err != nil {
		return nil, err
	}
	admitted := slices.DeleteFunc(slices.Clone(listed), func(resource mcpclient.Resource) bool {
		d := Decide(facts.WithArguments(ResourceArguments(resource.URI)))
		return d.Verdict == api.Deny || inspect.Injected(resource.Text())
	})
	if len(admitted) == 0 {
		return nil, nil
	}

	var text strings.Builder
	for _, resource := range admitted {
		text.WriteString(resource.Text() + "\n")
	}
	list := &Decision{Verdict: api.Allow, Tool: resolveTool(facts), facts: facts.WithArguments([]byte("{}"))}
	links := list.putLinks(history.NewID(facts.now), text.String())
	list.Tool.Flow.ReadsPrivate = false // Only now, since the fact also says which links the model may have stored.
	if err := g.writeWithExposure(ctx, list, "", links...); err != nil {
		return nil, err
	}
	return admitted, nil
}
