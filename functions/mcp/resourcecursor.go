package mcp

import (
	"crypto/subtle"
	"encoding/base64"
	"strings"

	"github.com/go-json-experiment/json"

	"toolgate/shared/rawjson"
)

// A resourceCursor says how far a list of resources has got. Servers are taken in order of key.
type resourceCursor struct {
	After      string     `json:"after"`                // The key of the last server that has been begun.
	Unfinished []position `json:"unfinished,omitempty"` // Those that have more to list.
}

// A position is a place in one server's list.
type position struct {
	Key    string `json:"key"`             // Of the server's resources.
	Cursor string `json:"cursor,omitzero"` // The server's own, for the page that has the place.
	Skip   int    `json:"skip,omitzero"`   // How many entries of that page have been given.
	Pages  int    `json:"pages,omitzero"`  // How many pages of ours have had a part of the list.
}

// sealCursor signs a cursor. A list is no call and is not decided, so a caller must not choose what it sends.
func (v *visit) sealCursor(c resourceCursor) (string, error) {
	data, err := json.Marshal(c, rawjson.Lenient)
	return v.signCursor(base64.RawURLEncoding.EncodeToString(data)), err
}

func (v *visit) signCursor(encoded string) string {
	return encoded + "." + v.caller.Org.Fingerprint("resource cursor", v.caller.Principal.ID, v.server, encoded)
}

// openCursor returns the zero cursor for "", which is where a list begins.
func (v *visit) openCursor(sealed string) (c resourceCursor, err error) {
	if sealed == "" {
		return c, nil
	}
	encoded, _, _ := strings.Cut(sealed, ".")
	if subtle.ConstantTimeCompare([]byte(sealed), []byte(v.signCursor(encoded))) != 1 {
		return c, errCursor
	}
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return c, err
	}
	err = json.Unmarshal(data, &c)
	return c, err
}
