package chat

import (
	"net/http"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect/completions"
	"toolgate/shared/auth"
	"toolgate/shared/web"
)

func (s *service) completionsRoutes(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1/chat/completions", s.createCompletion)
}

func (s *service) createCompletion(w http.ResponseWriter, r *http.Request) {
	var style completions.Style
	parsed, err := s.parse(w, r, func(body []byte, _ auth.Credential) (decoded *conv.Request, err error) {
		decoded, style, err = completions.Decode(body)
		return decoded, err
	})
	if err != nil {
		web.WriteError(w, r, err)
		return
	}
	s.serve(r.Context(), parsed, func(*auth.Caller) writer {
		return completions.NewWriter(w, r, style, s.timing.KeepAlive)
	})
}
