package byrow

// PreFilters are the plugins, in order, that may reject a pod or narrow its nodes
// before any filter runs. If nil, they are those whose filters are on.
//
// Only a scheduler's configuration sets the two apart, so a policy's options embed
// these under an unexported name, which shows its users nothing.
type PreFilters []string

func (p *PreFilters) set(plugins []string) { *p = plugins }

// SetPreFilters sets the [PreFilters] that the options embed.
func SetPreFilters(options interface{ set([]string) }, plugins []string) { options.set(plugins) }
