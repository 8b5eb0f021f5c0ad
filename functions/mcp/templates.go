package mcp

import (
	"cmp"

	"github.com/go-json-experiment/json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
)

// listTemplates answers resources/templates/list with the reviewed definitions, and contacts no server.
func (v *visit) listTemplates(params *sdk.ListResourceTemplatesParams) (sdk.Result, error) {
	shown, next, err := v.pageOfContent(api.KindResources, cmp.Or(params, new(sdk.ListResourceTemplatesParams)).Cursor)
	if err != nil {
		return nil, err
	}
	page := &sdk.ListResourceTemplatesResult{
		Cacheable: briefly, NextCursor: next, ResourceTemplates: []*sdk.ResourceTemplate{},
	}
	for _, resources := range shown {
		start := v.uriStartOf(prefixOf(resources.row))
		for _, pinned := range resources.definition.Templates {
			template := new(sdk.ResourceTemplate)
			if err := json.Unmarshal(pinned.Definition, template); err != nil {
				return nil, err
			}
			template.URITemplate = string(start) + template.URITemplate
			page.ResourceTemplates = append(page.ResourceTemplates, template)
		}
	}
	return page, nil
}
