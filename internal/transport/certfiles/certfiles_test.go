package certfiles

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func create(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "certs")
	if err := Create(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTheKeyIsPrivateAndNeverReplaced(t *testing.T) {
	dir := create(t)
	if info, err := os.Stat(filepath.Join(dir, keyFile)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key is %v (%v)", info, err)
	}
	if err := Create(dir); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
}

func TestLoadNamesTheFileThatIsWrong(t *testing.T) {
	other := create(t)
	foreign := func(name string) func(string) string {
		return func(string) string {
			text, _ := os.ReadFile(filepath.Join(other, name))
			return string(text)
		}
	}
	for _, c := range []struct {
		file string
		edit func(string) string
		want string
	}{
		{keyFile, func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }, ""},
		{keyFile, foreign(keyFile), "key.pem is not the Ed25519 key of cert.pem"},
		{authorityFile, foreign(authorityFile), "cert.pem is not valid under ca.pem"},
		{certificateFile, func(text string) string { return text[:100] }, "cert.pem does not hold a PEM block"},
		{certificateFile, foreign(keyFile), "cert.pem does not hold a PEM block of the type CERTIFICATE"},
	} {
		path := filepath.Join(create(t), c.file)
		text, _ := os.ReadFile(path)
		if err := os.WriteFile(path, []byte(c.edit(string(text))), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(filepath.Dir(path)); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestLoadRefusesAnExpiredCertificate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := create(t)
		time.Sleep(400 * 24 * time.Hour)
		if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), "expired") {
			t.Errorf("got %v", err)
		}
	})
}

func TestLoadRefusesAKeyThatOthersCanRead(t *testing.T) {
	dir := create(t)
	for mode, refused := range map[fs.FileMode]bool{0o600: false, 0o400: false, 0o640: true, 0o604: true} {
		if err := os.Chmod(filepath.Join(dir, keyFile), mode); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(dir); (err != nil) != refused {
			t.Errorf("mode %o: got %v", mode, err)
		}
	}
}
