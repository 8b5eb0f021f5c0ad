package loop

import "context"

// refreshTools takes in servers' news of changed tools. It comes between calls, and not only
// between rounds, so that no call is decided on a definition that its server has withdrawn.
func (r *Run) refreshTools(ctx context.Context) error {
	changed, warnings, err := r.Tools.Refresh(ctx)
	for _, warning := range warnings {
		r.Warn(warning)
	}
	if err != nil || !changed {
		return err
	}
	r.loadTools() // There may now be less room for those that are loaded.
	return r.checkToolCount()
}
