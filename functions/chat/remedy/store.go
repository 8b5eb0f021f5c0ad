package remedy

import (
	"context"
	"time"

	"toolgate/functions/chat/provider"
	"toolgate/shared/table"
)

const (
	// lessonLife is short, since providers change. Learning a lesson again costs one refused request.
	lessonLife = 24 * time.Hour
	maxLessons = 64
)

// stored are the lessons of one model's name.
type stored struct {
	Origin  string   `json:"origin"` // They mean nothing once the name leads elsewhere.
	Lessons []Lesson `json:"lessons"`
}

// Wanted are the lessons of a model's name, which a batch has been asked to read.
type Wanted struct{ row *table.Wanted[stored] }

// Want adds the read of a model's lessons to a batch. It takes the name in a request, so the route need not be known.
func Want(b *table.Batch, org, model string) Wanted {
	key := table.Key{Table: table.State, Partition: table.Partition("lessons", org, provider.Digest(model)), Sort: "all"}
	return Wanted{table.Want[stored](b, key)}
}

// Of returns the lessons, if they were learnt from this origin.
func (w Wanted) Of(origin string) []Lesson {
	if kept := w.row.Row().Value; kept.Origin == origin {
		return kept.Lessons
	}
	return nil
}

// Replace stores the latest of the lessons. Of two requests that do so at once, one's may have to be learnt again.
func (w Wanted) Replace(ctx context.Context, store *table.Store, origin string, lessons []Lesson) error {
	latest := stored{Origin: origin, Lessons: lessons[max(0, len(lessons)-maxLessons):]}
	return store.Write(ctx, table.Put(w.row.Row().Key, latest).Until(store.Now().Add(lessonLife)))
}
