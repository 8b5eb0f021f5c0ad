package chat

import (
	"net/http"

	"toolgate/functions/chat/dialect/messages"
	"toolgate/shared/web"
)

func (s *service) messagesRoutes(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1/messages", s.createMessage)
	mux.HandleFunc("POST /v1/messages/count_tokens", s.countMessageTokens)
}

func (s *service) createMessage(w http.ResponseWriter, r *http.Request) {
	parsed, style, err := s.parseMessages(w, r)
	if err != nil {
		messages.WriteError(w, r, err)
		return
	}
	s.serve(r.Context(), parsed, messages.NewWriter(w, r, style, s.timing.KeepAlive))
}

func (s *service) countMessageTokens(w http.ResponseWriter, r *http.Request) {
	parsed, _, err := s.parseMessages(w, r)
	if err != nil {
		messages.WriteError(w, r, err)
		return
	}
	tokens, err := s.countTokens(r.Context(), parsed)
	if err != nil {
		messages.WriteError(w, r, err)
		return
	}
	web.WriteJSON(w, http.StatusOK, messages.Count{InputTokens: tokens})
}

// parseMessages reads a request in Anthropic's dialect.
func (s *service) parseMessages(w http.ResponseWriter, r *http.Request) (*request, messages.Style, error) {
	w.Header().Set("Request-Id", web.RequestID(r.Context())) // Where Anthropic's SDKs look for it.
	var style messages.Style
	parsed, err := s.parse(w, r, func(body []byte) (d decoded, err error) {
		d.Request, style, err = messages.Decode(body, r.Header)
		return d, err
	})
	if err != nil {
		return nil, style, style.Locate(err)
	}
	return parsed, style, nil
}
