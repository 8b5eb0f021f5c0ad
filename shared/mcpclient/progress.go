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

// report passes a notification's params on to whoever watches the call.
func (s *Session) report(watch func(Progress), params rawjson.Value) {
	var p Progress
	if watch != nil && json.Unmarshal(params, &p, rawjson.Lenient) == nil {
		p.Message = fmt.Sprintf("%.1000s", s.mask().Text(p.Message))
		watch(p)
	}
}
