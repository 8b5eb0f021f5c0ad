package chat

import (
	"cmp"
	"context"
	"net/http"

	"toolgate/functions/chat/once"
	"toolgate/functions/chat/stored"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/table"
	"toolgate/shared/web"
)

// readAs reads a batch of stored responses, together with the key that must be allowed to see them.
func (s *service) readAs(
	ctx context.Context, b *table.Batch, credential auth.Credential, endUser string,
) (*auth.Caller, error) {
	check := credential.Want(b)
	if err := s.Store.Read(ctx, b); err != nil {
		return nil, err
	}
	caller, err := s.chatCaller(check, endUser)
	if err != nil {
		return nil, err
	}
	if caller.Principal.Suspended {
		return nil, api.Errorf(http.StatusForbidden, "contained",
			"This %s has been suspended, and cannot use its stored responses (CONTAINED).", caller.Principal.Kind)
	}
	return caller, nil
}

type responseHandler func(http.ResponseWriter, *http.Request, *auth.Caller, stored.Response) error

// withResponse finds the response that a route names. Its end user, if it has one, is in the query.
func (s *service) withResponse(serve responseHandler) http.HandlerFunc {
	handle := func(w http.ResponseWriter, r *http.Request) error {
		credential, err := auth.Presented(r.Header)
		if err != nil {
			return err
		}
		var b table.Batch
		endUser := cmp.Or(r.URL.Query().Get("user"), r.URL.Query().Get("safety_identifier"))
		response := stored.WantWhole(&b, credential.Owner(endUser), r.PathValue("id"))
		caller, err := s.readAs(r.Context(), &b, credential, endUser)
		if err != nil {
			return err
		}
		if _, found := response.Record(); !found {
			return api.Errorf(http.StatusNotFound, "not_found",
				"No such response is stored for this key and end user. If its request named an end user, name the same in ?user=.")
		}
		return serve(w, r, caller, response)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			web.WriteError(w, r, err)
		}
	}
}

func (s *service) getResponse(w http.ResponseWriter, r *http.Request, caller *auth.Caller, response stored.Response) error {
	if r.URL.Query().Get("stream") == "true" {
		return api.Invalid("stream", "A stored response cannot be streamed. Read it without stream.")
	}
	body, err := response.Body(r.Context(), s.Store)
	if err != nil {
		return err
	}
	record, _ := response.Record()
	err = s.refuseIfWithheld(r.Context(), caller, sourcesOf(record, body), "The response is stored, and is not given "+
		"again: the organisation has since ruled out a call that it made (CONTAINED).")
	if err != nil {
		return err
	}
	web.WriteJSON(w, http.StatusOK, body)
	return nil
}

type deletedResponse struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Deleted bool   `json:"deleted"`
}

func (s *service) deleteResponse(w http.ResponseWriter, r *http.Request, caller *auth.Caller, response stored.Response) error {
	lastReplay := s.Store.Now().Add(max(idempotencyTTL, caller.Org.Settings.ApprovalTTL()))
	if err := response.Delete(r.Context(), s.Store, once.KeptUntil(lastReplay)); err != nil {
		return err
	}
	web.WriteJSON(w, http.StatusOK, deletedResponse{r.PathValue("id"), "response", true})
	return nil
}
