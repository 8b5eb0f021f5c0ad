package chat

import (
	"net/http"

	"toolgate/functions/chat/dialect/responses"
	"toolgate/shared/web"
)

func (s *service) responsesRoutes(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1/responses", s.createResponse)
	mux.HandleFunc("GET /v1/responses/{id}", s.withResponse(s.getResponse))
	mux.HandleFunc("DELETE /v1/responses/{id}", s.withResponse(s.deleteResponse))
}

func (s *service) createResponse(w http.ResponseWriter, r *http.Request) {
	parsed, err := s.parse(w, r, decodeResponsesRequest)
	if err != nil {
		web.WriteError(w, r, err)
		return
	}
	s.serve(r.Context(), parsed, responses.NewWriter(w, r, parsed.dialect, s.timing.KeepAlive))
}

func decodeResponsesRequest(body []byte) (decoded, error) {
	request, err := responses.Decode(body)
	if err != nil {
		return decoded{}, err
	}
	d := decoded{Request: &request.Request, dialect: request}
	if d.referenced, err = request.Referenced(); err != nil || d.namesResponses() {
		return d, err
	}
	return d, request.SetHistory(nil, nil)
}
