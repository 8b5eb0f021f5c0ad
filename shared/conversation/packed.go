package conversation

import (
	"context"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"toolgate/shared/table"
)

const (
	// inlineBytes leaves room in a row for base64, and for the row's other fields.
	inlineBytes = 200 << 10
	// windowBytes is how far back compression looks. A part can hold a result twice, as the
	// model saw it and as the caller did, and within the window the second copy costs nothing.
	windowBytes = 4 << 20
)

// These are made when first needed, so that they add nothing to a cold start. Neither fails with these options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil,
			zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(windowBytes), zstd.WithLowerEncoderMem(true),
			zstd.WithAllLitEntropyCompression(true), // Or text without repeats, such as a list of ids, is stored as it is.
		)
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil)
		return d
	})
)

// packed is compressed data: in its row, or in chunks if it is large.
type packed struct {
	Inline []byte     `json:"inline,omitzero"`
	Chunks table.Blob `json:"chunks,omitzero"`
}

func pack(ctx context.Context, store *table.Store, org string, data []byte, until time.Time) (packed, error) {
	compressed := encoder().EncodeAll(data, nil)
	if len(compressed) <= inlineBytes {
		return packed{Inline: compressed}, nil
	}
	chunks, err := store.PutChunks(ctx, table.State, org, compressed, until)
	return packed{Chunks: chunks}, err
}

func (p packed) unpack(ctx context.Context, store *table.Store) ([]byte, error) {
	if p.Inline != nil {
		return decoder().DecodeAll(p.Inline, nil)
	}
	compressed, err := store.GetBlob(ctx, p.Chunks)
	if err != nil {
		return nil, err
	}
	return decoder().DecodeAll(compressed, nil)
}

// keptUntil returns the same data for a row that expires at another time. Chunks are copied, since they never change.
func (p packed) keptUntil(ctx context.Context, store *table.Store, org string, until time.Time) (packed, error) {
	if p.Inline != nil {
		return p, nil
	}
	compressed, err := store.GetBlob(ctx, p.Chunks)
	if err != nil {
		return p, err
	}
	chunks, err := store.PutChunks(ctx, table.State, org, compressed, until)
	return packed{Chunks: chunks}, err
}
