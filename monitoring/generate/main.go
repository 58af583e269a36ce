// Command generate writes the Grafana dashboards into a folder. It is a module
// of its own so that the Foundation SDK stays out of lossybench.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go run . FOLDER")
	}
	files, err := render()
	if err != nil {
		log.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// render returns each dashboard's JSON by file name.
func render() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, b := range []board{live(), transports(), scaling(), ftps(), anyMetric(), emulator()} {
		built, err := b.build()
		if err != nil {
			return nil, fmt.Errorf("dashboard %s: %w", b.name, err)
		}
		content, err := json.MarshalIndent(built, "", "  ")
		if err != nil {
			return nil, fmt.Errorf("dashboard %s: %w", b.name, err)
		}
		files[b.name+".json"] = append(content, '\n')
	}
	return files, nil
}
