package portal

// pageRoutes adds every page behind sign-in. Pages that create something are
// under /new, where no name that a user chooses can collide with them.
func (p *portal) pageRoutes() {
	p.get("/{$}", landing)
	p.get("/graph", graphPage)
	p.integrationRoutes()
	p.tunnelRoutes()
	p.serverRoutes()
	p.agentRoutes()
	p.inventoryRoutes()
	p.findingRoutes()
	p.approvalRoutes()
	p.activityRoutes()
	p.conversationRoutes()
	p.evidenceRoutes()
	p.policyRoutes()
	p.ownRoutes()
	p.peopleRoutes()
	p.groupRoutes()
	p.connectionRoutes()
	p.providerRoutes()
	p.keyRoutes()
	p.secretRoutes()
	p.modelRoutes()
	p.notificationRoutes()
	p.settingRoutes()
	p.playgroundRoutes()
}
