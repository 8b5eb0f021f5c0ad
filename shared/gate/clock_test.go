package gate

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAServersClockStandsStillWhileAnybodyIsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, timeUp := context.WithCancelCause(t.Context())
		start, clock := time.Now(), startClock(time.Minute, timeUp)
		time.Sleep(20 * time.Second)
		clock.stop()
		clock.stop()
		time.Sleep(time.Hour)
		clock.resume()
		time.Sleep(time.Hour)
		clock.resume()
		<-ctx.Done()
		if took := time.Since(start); took != 2*time.Hour+time.Minute {
			t.Errorf("time was up after %v", took)
		}
	})
}
