package mcpclient

import (
	"bytes"
	"encoding/base64"
	picture "image"
	_ "image/gif"  // The formats that every provider takes.
	_ "image/jpeg" // Likewise.
	_ "image/png"  // Likewise.

	"toolgate/shared/rawjson"
)

// maxImageSide is the most pixels that every provider takes, however many images a prompt has.
const maxImageSide = 2000

// An Image is one of a result's, which a provider will accept.
type Image struct {
	Type string // What it is, whatever the server calls it.
	Data string // In base64.
}

// Images returns the result's images.
func (r *Result) Images() (images []Image) {
	blocks, _ := rawjson.Elements(r.members.Get("content"))
	for _, raw := range blocks {
		block, _ := rawjson.MembersInPlace(raw)
		if found, usable := image(block); usable {
			images = append(images, found)
		}
	}
	return images
}

// image checks a block, since a provider that refused it would fail a request whose tool has run.
func image(block rawjson.Object) (Image, bool) {
	if block.Text("type") != "image" {
		return Image{}, false
	}
	data, err := base64.StdEncoding.DecodeString(block.Text("data"))
	if err != nil {
		return Image{}, false
	}
	config, format, err := picture.DecodeConfig(bytes.NewReader(data))
	return Image{"image/" + format, base64.StdEncoding.EncodeToString(data)}, err == nil && max(config.Width, config.Height) <= maxImageSide
}
