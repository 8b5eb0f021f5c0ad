package remedy

import (
	"context"
	"slices"
	"time"

	"toolgate/shared/auth"
	"toolgate/shared/table"
)

const (
	// lessonLife is short, since providers change. Learning a lesson again costs one refused request.
	lessonLife = 24 * time.Hour
	maxLessons = 64
)

// Lessons are those that hold for one caller on one route.
//
// A refusal may quote its request, or be about one bad value in it, so a caller can bring about a lesson that is not
// true of the route. Others get a lesson only if it takes nothing from them, and it turned a refusal into an answer.
type Lessons struct {
	Shared []Lesson
	Own    []Lesson // Of one key or agent.
}

func (l Lessons) all() []Lesson {
	isShared := func(lesson Lesson) bool { return slices.Contains(l.Shared, lesson) }
	return slices.Concat(l.Shared, slices.DeleteFunc(slices.Clone(l.Own), isShared))
}

func (l Lessons) equal(other Lessons) bool {
	return slices.Equal(l.Shared, other.Shared) && slices.Equal(l.Own, other.Own)
}

// after returns the lessons that hold once an attempt has been answered.
func (l Lessons) after(answered *attempt) Lessons {
	var learnt Lessons
	for _, lesson := range answered.all {
		isProven := slices.Contains(answered.latest, lesson)
		switch {
		case slices.Contains(l.Shared, lesson), isProven && lesson.remedy().forEveryone:
			learnt.Shared = append(learnt.Shared, lesson)
		case lesson.row() < 0 || !lesson.remedy().thisRoundOnly:
			learnt.Own = append(learnt.Own, lesson)
		}
	}
	return learnt
}

// stored are lessons of one model's name.
type stored struct {
	Origin  string   `json:"origin"` // They mean nothing once the name leads elsewhere.
	Lessons []Lesson `json:"lessons"`
}

func (s stored) of(origin string) []Lesson {
	if s.Origin != origin {
		return nil
	}
	return s.Lessons
}

// Wanted are the lessons of a model's name, which a batch has been asked to read.
type Wanted struct{ shared, own *table.Wanted[stored] }

// Want adds the reads of a principal's lessons to a batch.
// It takes the model's name in a request, so the route need not be known.
func Want(b *table.Batch, org, principal, model string) Wanted {
	want := func(owner auth.Owner) *table.Wanted[stored] {
		return table.Want[stored](b, owner.Key("lessons", model, "all"))
	}
	return Wanted{shared: want(auth.Owner{Org: org}), own: want(auth.Owner{Org: org, Principal: principal})}
}

// Of returns the lessons that were learnt from this origin.
func (w Wanted) Of(origin string) Lessons {
	return Lessons{Shared: w.shared.Row().Value.of(origin), Own: w.own.Row().Value.of(origin)}
}

// Replace stores what has changed. Of two requests that do so at once, one's lessons may have to be learnt again.
func (w Wanted) Replace(ctx context.Context, store *table.Store, origin string, before, now Lessons) error {
	var ops []table.Op
	put := func(row *table.Wanted[stored], before, now []Lesson) {
		if !slices.Equal(before, now) {
			latest := stored{Origin: origin, Lessons: now[max(0, len(now)-maxLessons):]}
			ops = append(ops, table.Put(row.Row().Key, latest).Until(store.Now().Add(lessonLife)))
		}
	}
	put(w.shared, before.Shared, now.Shared)
	put(w.own, before.Own, now.Own)
	return store.Write(ctx, ops...)
}
