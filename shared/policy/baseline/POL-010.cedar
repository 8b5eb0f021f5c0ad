// Once a conversation has read both a stranger's text and private data, a call that sends outside needs a
// person's yes, unless all that it reaches is vouched for: the caller's, in a chat or at /mcp,
@code("DATA_MAY_LEAVE")
@caller
@message("This call could send private data out, so it needs approval.")
forbid (principal, action, resource)
when { resource.sends_outside && context.read_outside && context.read_private }
unless { context.vouched }
when { (principal is Key || principal is Person) && ["chat", "mcp"].contains(context.door) };

// and a reviewer's, for every other principal and door.
@code("DATA_MAY_LEAVE")
@reviewer
@message("This call could send private data out, so a reviewer must approve it.")
forbid (principal, action, resource)
when { resource.sends_outside && context.read_outside && context.read_private }
unless { context.vouched }
unless { (principal is Key || principal is Person) && ["chat", "mcp"].contains(context.door) };
