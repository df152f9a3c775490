package membership

import (
	"errors"
	"fmt"
	"net/url"
	"unicode/utf8"

	"github.com/javelin/javelin/internal/protocol/plain"
)

// The most characters in each text that an operator writes about a network.
const (
	MaxName        = 80
	MaxDescription = 1000
	MaxLink        = 300
	MaxContact     = 200
	MaxPurpose     = 200
)

// Face is how a network presents itself. Any field may be empty. Its JSON is public.
type Face struct {
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	Link        string `json:"link,omitempty"`
	Contact     string `json:"contact,omitempty"`
}

// DatedFace is one version of a face.
type DatedFace struct {
	Face
	// Changed orders two versions, in Unix nanoseconds.
	Changed int64 `json:"changed"`
}

// About is all that an operator says about a network. Its JSON is public.
type About struct {
	Face
	// Purposes says, by the name of their invite, what researchers use the network for.
	Purposes map[string]string `json:"purposes,omitempty"`
}

// About returns what the rules say about the network, within the limits even if their file has been edited.
func (r Rules) About() About {
	about := About{Face: r.Face.Bounded(), Purposes: map[string]string{}}
	for _, t := range r.Invites {
		if t.Role == Client && t.Purpose != "" {
			about.Purposes[t.Name] = BoundPurpose(t.Purpose)
		}
	}
	return about
}

// Bounded returns a face that is safe to show, whoever has sent it.
func (f Face) Bounded() Face {
	if CheckLink(f.Link) != nil {
		f.Link = ""
	}
	return Face{
		Name:        boundText(f.Name, MaxName),
		Description: boundText(f.Description, MaxDescription),
		Link:        f.Link,
		Contact:     boundText(f.Contact, MaxContact),
	}
}

// BoundPurpose does the same for a researcher's purpose.
func BoundPurpose(purpose string) string { return boundText(purpose, MaxPurpose) }

func boundText(text string, characters int) string { return plain.Line(text, characters*utf8.UTFMax) }

// CheckLink accepts only the address of a web page, since another kind could run a script when it is clicked.
func CheckLink(link string) error {
	if len(link) > MaxLink {
		return fmt.Errorf("it is over the limit of %d characters", MaxLink)
	}
	parsed, err := url.Parse(link)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" || plain.Line(link, MaxLink) != link {
		return errors.New("give a whole web address, such as https://lab.example.org/computing")
	}
	return nil
}
