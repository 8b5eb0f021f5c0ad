package mcpclient

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"toolgate/shared/rawjson"
)

// Progress is a server's report on a call that is still running.
type Progress struct {
	Done    float64 `json:"progress"`
	Total   float64 `json:"total"`
	Message string  `json:"message"`
}

// Watch has the session's calls ask for reports, which are passed to f while they wait.
func (s *Session) Watch(f func(Progress)) { s.watch = f }

func (s *Session) report(params rawjson.Value) {
	var p Progress
	if s.watch != nil && json.Unmarshal(params, &p, rawjson.Lenient) == nil {
		p.Message = fmt.Sprintf("%.1000s", s.mask().Text(p.Message))
		s.watch(p)
	}
}
