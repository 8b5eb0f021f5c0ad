package conv

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"
)

// ImageLeftOut tells a model of an image in a result that it is not shown.
const ImageLeftOut = "\n[An image was left out.]"

// Media is an image or a document. It has either Data or a URL, which the gateway never fetches.
type Media struct {
	Document bool   `json:"document,omitzero"`
	Type     string `json:"type,omitzero"` // Such as image/png. A URL need not have one.
	Data     string `json:"data,omitzero"` // In base64.
	URL      string `json:"url,omitzero"`
	Name     string `json:"name,omitzero"`
	Detail   string `json:"detail,omitzero"` // OpenAI's hint at a resolution.
}

// PlainText returns the text of a document that is text.
func (m *Media) PlainText() (string, bool) {
	if !m.Document || !strings.HasPrefix(m.Type, "text/") && m.Type != "application/json" {
		return "", false
	}
	text, err := base64.StdEncoding.DecodeString(m.Data)
	return string(text), err == nil && len(text) > 0 && utf8.Valid(text)
}

// Address returns the media's URL, which is a data URL if it has its bytes.
func (m *Media) Address() string {
	if m.Data == "" {
		return m.URL
	}
	return "data:" + m.Type + ";base64," + m.Data
}
