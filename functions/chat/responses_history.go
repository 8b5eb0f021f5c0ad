package chat

import (
	"context"
	"net/http"
	"slices"

	"toolgate/functions/chat/dialect/responses"
	"toolgate/functions/chat/stored"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// maxReferencedBytes bounds the reading of responses for their items.
const maxReferencedBytes = 64 << 20

// restoreHistory completes a request with what it names of stored responses, and returns the
// sources of the results that those supply. It reads nothing if the request names none.
func (s *service) restoreHistory(
	ctx context.Context, credential auth.Credential, request *responses.Request,
) ([]gate.Source, error) {
	referencedIDs, err := request.Referenced()
	if err != nil {
		return nil, err
	}
	if request.Previous == "" && len(referencedIDs) == 0 {
		return nil, request.SetHistory(nil, nil)
	}

	var b table.Batch
	owner := credential.Owner(request.EndUser)
	var previous stored.Response
	if request.Previous != "" {
		previous = stored.WantWhole(&b, owner, request.Previous)
	}
	referenced := make([]stored.Response, len(referencedIDs))
	for i, id := range referencedIDs {
		referenced[i] = stored.Want(&b, owner, id)
	}
	caller, err := s.readAs(ctx, &b, credential, request.EndUser)
	if err != nil {
		return nil, err
	}

	r := restored{outputs: map[string][]rawjson.Value{}}
	for i, id := range referencedIDs {
		if err := r.addReferenced(ctx, s.Store, id, referenced[i]); err != nil {
			return nil, err
		}
	}
	if request.Previous != "" {
		if err := r.addPrevious(ctx, s.Store, previous); err != nil {
			return nil, err
		}
	}
	request.Exposures = r.exposures
	if err := request.SetHistory(r.history, r.outputs); err != nil {
		return nil, err
	}
	return r.sources, s.withholdFromHistory(ctx, caller, &request.Request, r.sources)
}

// restored is what a request takes from stored responses.
type restored struct {
	history responses.History          // The items up to the end of the previous response.
	outputs map[string][]rawjson.Value // The items of each referenced response that exists.
	bytes   int                        // Of those.

	exposures []conversation.Exposure // What their runs had read.
	sources   []gate.Source
}

func (r *restored) addReferenced(ctx context.Context, store *table.Store, id string, response stored.Response) error {
	record, found := response.Record()
	if !found || record.Failed {
		return nil
	}
	body, err := response.Body(ctx, store)
	if err != nil {
		return err
	}
	r.bytes += len(body)
	if r.bytes > maxReferencedBytes {
		return api.Invalid("input",
			"The responses that input refers to are together past the limit of %d MB. Use previous_response_id.",
			maxReferencedBytes>>20)
	}
	r.outputs[id] = responses.Output(body)
	r.exposures = append(r.exposures, record.Exposure)
	r.sources = append(r.sources, sourcesOf(record, body)...)
	return nil
}

func (r *restored) addPrevious(ctx context.Context, store *table.Store, response stored.Response) error {
	record, found := response.Record()
	if !found {
		return api.Errorf(http.StatusNotFound, "previous_response_not_found",
			"previous_response_id is not a response that is stored for this key and end user. "+
				"It may have expired, or have had store set to false.").About("previous_response_id")
	}
	if record.Failed {
		return api.Invalid("previous_response_id",
			"previous_response_id is a response that failed. Go on from the one before it.")
	}
	earlier, err := response.History(ctx, store)
	if err != nil {
		return err
	}
	body, err := response.Body(ctx, store)
	if err != nil {
		return err
	}
	r.history = append(earlier, responses.Output(body))
	r.exposures = append(r.exposures, record.Exposure)
	r.sources = slices.Concat(r.sources, record.Inherited, sourcesOf(record, body))
	return nil
}

// sourcesOf returns the sources of the results in a response's body.
func sourcesOf(record stored.Record, body rawjson.Value) []gate.Source {
	if len(record.Used) == 0 {
		return record.Sources
	}
	// Format 1 kept the URLs of the tools. What the request called their servers is in the body.
	var sources []gate.Source
	for _, call := range responses.Calls(body) {
		for _, use := range record.Used {
			if slices.Contains(use.Tools, call.Tool) {
				sources = append(sources, gate.Source{Server: call.Server, URL: use.URL, Tool: call.Tool})
			}
		}
	}
	return sources
}
