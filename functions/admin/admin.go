// Package admin is the management API under /api/v1.
package admin

import (
	"net/http"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/rest"
	"toolgate/shared/stack"
)

type service struct {
	stack.Stack
	api *rest.API
}

// New returns the function's routes.
func New(s stack.Stack) http.Handler {
	svc := &service{s, rest.New(s.Store)}
	svc.keyRoutes()
	svc.sessionRoutes()
	svc.peopleRoutes()
	svc.groupRoutes()
	svc.loginRoutes()
	svc.ownServerRoutes()
	svc.secretRoutes()
	svc.modelRoutes()
	svc.settingRoutes()
	svc.egressRoutes()
	svc.integrationRoutes()
	svc.tunnelRoutes()
	svc.runRoutes()
	svc.inventoryRoutes()
	svc.serverRoutes()
	svc.toolRoutes()
	svc.agentRoutes()
	svc.permissionRoutes()
	svc.findingRoutes()
	svc.policyRoutes()
	svc.exemptionRoutes()
	svc.notificationRoutes()
	svc.api.DescribeOthers()
	return svc.api.Handler(s.Log)
}

// pageOf returns a page of members that are all in memory.
func pageOf[T any](p *api.Page, all []T, id func(T) string, err error) (api.List[T], error) {
	return rest.List(p, id, func(after string, _ int) ([]T, string, error) {
		slices.SortFunc(all, func(a, b T) int { return strings.Compare(id(a), id(b)) })
		return slices.DeleteFunc(all, func(member T) bool { return id(member) <= after }), "", err
	})
}
