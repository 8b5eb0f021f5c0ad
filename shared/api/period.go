package api

import (
	"strings"
	"time"
)

// Period narrows a list to a span of time.
type Period struct {
	Since string `query:"since" maxLength:"100" doc:"From this time or UTC day on, such as 2030-01-31T09:00:00Z or 2030-01-31."`
	Until string `query:"until" maxLength:"100" doc:"Before this time, or up to the end of this UTC day."`
}

// Times returns the period's start, and the first time past it, in UTC. Each is zero if it is not given.
func (p *Period) Times() (since, until time.Time, err error) {
	since, err = parseTime("since", p.Since, 0)
	if err != nil {
		return since, until, err
	}
	until, err = parseTime("until", p.Until, 1)
	if err == nil && p.Until != "" && !until.After(since) {
		err = Invalid("until", "until must be later than since.")
	}
	return since, until, err
}

func parseTime(param, text string, daysOn int) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.AddDate(0, 0, daysOn), nil
	}
	// The plus of an offset arrives as a space unless it was escaped.
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1))
	if err != nil {
		return t, Invalid(param, "%s must be a time such as 2030-01-31T09:00:00Z, or a day such as 2030-01-31.", param)
	}
	// Records are stamped to the millisecond.
	return t.UTC().Add(time.Millisecond - 1).Truncate(time.Millisecond), nil
}
