package chat

import (
	"net/http"

	"toolgate/functions/chat/dialect/completions"
	"toolgate/shared/web"
)

func (s *service) completionsRoutes(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1/chat/completions", s.createCompletion)
}

func (s *service) createCompletion(w http.ResponseWriter, r *http.Request) {
	var style completions.Style
	parsed, err := s.parse(w, r, func(body []byte) (d decoded, err error) {
		d.Request, style, err = completions.Decode(body)
		return d, err
	})
	if err != nil {
		web.WriteError(w, r, err)
		return
	}
	s.serve(r.Context(), parsed, completions.NewWriter(w, r, style, s.timing.KeepAlive))
}
