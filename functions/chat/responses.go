package chat

import (
	"context"
	"net/http"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect/responses"
	"toolgate/functions/chat/stored"
	"toolgate/shared/auth"
	"toolgate/shared/gate"
	"toolgate/shared/web"
)

func (s *service) responsesRoutes(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1/responses", s.createResponse)
	mux.HandleFunc("GET /v1/responses/{id}", s.withResponse(s.getResponse))
	mux.HandleFunc("DELETE /v1/responses/{id}", s.withResponse(s.deleteResponse))
}

func (s *service) createResponse(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	var decoded *responses.Request
	var inherited []gate.Source
	parsed, err := s.parse(w, r, func(body []byte, credential auth.Credential) (_ *conv.Request, err error) {
		if decoded, err = responses.Decode(body); err != nil {
			return nil, err
		}
		inherited, err = s.restoreHistory(ctx, credential, decoded)
		return &decoded.Request, err
	})
	if err != nil {
		web.WriteError(w, r, err)
		return
	}
	s.serve(ctx, parsed, func(caller *auth.Caller) writer {
		return responses.NewWriter(w, r, decoded, s.timing.KeepAlive, func(done responses.Finished) error {
			return s.storeResponse(ctx, caller, done, decoded.History(), inherited)
		})
	})
}

// storeResponse keeps a response for as long as its approvals can be answered.
// The inherited sources are those of the stored results in its history.
func (s *service) storeResponse(
	ctx context.Context, caller *auth.Caller, done responses.Finished, history responses.History, inherited []gate.Source,
) error {
	ctx, cancel := finishing(ctx)
	defer cancel()
	record := stored.Record{Failed: done.Failed, Exposure: done.Exposure, Inherited: stored.Distinct(inherited)}
	for _, call := range done.Calls {
		if call.Source != nil {
			record.Sources = append(record.Sources, *call.Source)
		}
	}
	record.Sources = stored.Distinct(record.Sources)
	owner := caller.Credential.Owner(caller.EndUser)
	err := stored.Put(ctx, s.Store, owner, done.ID, record, done.Body, history, s.pauseDeadline(caller))
	logFailure(ctx, "a response was not stored", err)
	return err
}
