package chat

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"

	"toolgate/functions/chat/dialect/responses"
	"toolgate/functions/chat/format1"
	"toolgate/functions/chat/memory"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
	"toolgate/shared/web"
)

// A wantedResponse is the reads that find a stored response, in either format.
type wantedResponse struct {
	id      string
	wanted  *table.Wanted[memory.Pointer]
	format1 format1.Response
}

func wantResponse(b *table.Batch, owner auth.Owner, id string) *wantedResponse {
	replyID, ours := responses.ReplyID(id)
	if !ours {
		replyID = "" // Nothing has this id.
	}
	return &wantedResponse{id, conversation.WantByID[memory.Pointer](b, owner, replyID), format1.WantResponse(b, owner, id)}
}

// pointer returns the pointer to the response's part, or nil if it has none.
func (w *wantedResponse) pointer() *memory.Pointer {
	if row := w.wanted.Row(); row.Value.Response {
		return &row.Value
	}
	return nil
}

func refuseSuspended(caller *auth.Caller) error {
	if !caller.Principal.Suspended {
		return nil
	}
	return api.Errorf(http.StatusForbidden, "contained",
		"This %s has been suspended, and cannot use its stored responses (CONTAINED).", caller.Principal.Kind)
}

func errNoResponse() error {
	return api.Errorf(http.StatusNotFound, "not_found",
		"No such response is stored for this key and end user. If its request named an end user, name the same in ?user=.")
}

type responseHandler func(http.ResponseWriter, *http.Request, *auth.Caller, *wantedResponse) error

// withResponse finds the response that a route names. Its end user, if it has one, is in the query.
func (s *service) withResponse(serve responseHandler) http.HandlerFunc {
	handle := func(w http.ResponseWriter, r *http.Request) error {
		credential, err := s.verifier.Presented(r.Context(), r.Header)
		if err != nil {
			return err
		}
		var b table.Batch
		endUser := cmp.Or(r.URL.Query().Get("user"), r.URL.Query().Get("safety_identifier"))
		check := credential.Want(&b)
		response := wantResponse(&b, credential.Owner(endUser), r.PathValue("id"))
		if err := s.Store.Read(r.Context(), &b); err != nil {
			return err
		}
		caller, err := s.chatCaller(check, endUser)
		if err != nil {
			return err
		}
		if err := refuseSuspended(caller); err != nil {
			return err
		}
		if err := s.requireStored(r.Context(), caller, response); err != nil {
			return err
		}
		return serve(w, r, caller, response)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			web.WriteError(w, r, err)
		}
	}
}

// requireStored returns an error unless the response is stored, and within the organisation's retention.
func (s *service) requireStored(ctx context.Context, caller *auth.Caller, response *wantedResponse) error {
	_, stored := response.format1.Record()
	if pointer := response.pointer(); pointer != nil {
		var err error
		stored, err = conversation.Exists(ctx, s.Store, caller.Org.ID, pointer.PartRef, caller.Org.Settings.ConversationRetention())
		if err != nil {
			return err
		}
	}
	if !stored {
		return errNoResponse()
	}
	return nil
}

func (s *service) getResponse(w http.ResponseWriter, r *http.Request, caller *auth.Caller, response *wantedResponse) error {
	if r.URL.Query().Get("stream") == "true" {
		return api.Invalid("stream", "A stored response cannot be streamed. Read it without stream.")
	}
	body, sources, err := s.readResponse(r.Context(), caller, response)
	if err != nil {
		return err
	}
	err = s.refuseIfWithheld(r.Context(), caller, sources, "The response is stored, and is not given "+
		"again: the organisation has since ruled out a call that it made (CONTAINED).")
	if err != nil {
		return err
	}
	web.WriteJSON(w, http.StatusOK, body)
	return nil
}

// readResponse returns a stored response as its caller got it, and the sources of the results in it.
func (s *service) readResponse(
	ctx context.Context, caller *auth.Caller, response *wantedResponse,
) (rawjson.Value, []*gate.Source, error) {
	pointer := response.pointer()
	if pointer == nil {
		body, err := response.format1.Body(ctx, s.Store)
		if err != nil {
			return nil, nil, err
		}
		record, _ := response.format1.Record()
		sources := map[string]*gate.Source{}
		err = s.noteFormat1Sources(ctx, caller, sources, record, responses.Output(body))
		return body, slices.Collect(maps.Values(sources)), err
	}
	part, err := s.loadPart(ctx, caller, pointer.PartRef)
	if err != nil {
		return nil, nil, err
	}
	if part == nil {
		return nil, nil, errNoResponse()
	}
	return part.Response.Body(part.Reply.Events, part.Reply.Failure()), part.Reply.Sources(), nil
}

type deletedResponse struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Deleted bool   `json:"deleted"`
}

func (s *service) deleteResponse(w http.ResponseWriter, r *http.Request, caller *auth.Caller, response *wantedResponse) error {
	var err error
	if pointer := response.pointer(); pointer != nil {
		err = conversation.DeletePart(r.Context(), s.Store, caller.Org.ID, pointer.PartRef)
	} else {
		err = response.format1.Delete(r.Context(), s.Store)
	}
	if err != nil {
		return err
	}
	web.WriteJSON(w, http.StatusOK, deletedResponse{response.id, "response", true})
	return nil
}
