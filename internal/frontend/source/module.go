package source

// GoVersion returns the go line of the package's module, such as "go1.26.0", or "" if there is none.
func (pkg *Package) GoVersion() string {
	if module := pkg.meta.Module; module != nil && module.GoVersion != "" {
		return "go" + module.GoVersion
	}
	return ""
}
