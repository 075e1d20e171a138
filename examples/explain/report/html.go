package report

import (
	_ "embed"
	"html/template"
	"strings"
	"sync"
)

// mostHTMLRows keeps a page quick to open.
const mostHTMLRows = 2000

//go:embed page.html
var pageHTML string

var pageTemplate = sync.OnceValue(func() *template.Template {
	// A list of findings is coloured by its marks.
	effectOf := func(mark string) string { return map[string]string{"✗": "no", "?": "unknown"}[mark] }
	return template.Must(template.New("page").Funcs(template.FuncMap{"titles": titles, "effectOf": effectOf}).Parse(pageHTML))
})

// html returns a page that has no script and loads nothing.
func html(blocks []*block) string {
	for _, b := range blocks {
		if more := len(b.Rows) - mostHTMLRows; more > 1 {
			b.Rows, b.Text = b.Rows[:mostHTMLRows], "-o json lists the other "+count(more, "row")+"."
		}
	}
	var out strings.Builder
	if err := pageTemplate().Execute(&out, blocks); err != nil {
		panic(err) // The template does not fit the type of its data.
	}
	return out.String()
}
