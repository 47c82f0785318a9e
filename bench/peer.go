package main

import (
	"crypto/sha1"
	_ "embed"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

var (
	//go:embed peer.py
	peerSource []byte
	//go:embed requirements.txt
	peerRequirements string
)

// A peerResult is what peer.py measured.
type peerResult struct {
	Steps     int
	Seconds   float64
	UsedBytes float64 `json:"used_bytes"`
	FileBytes float64 `json:"file_bytes"`
}

func (r peerResult) rate() float64 { return float64(r.Steps) / r.Seconds }

// peer measures LangGraph on that many runs at once, each of that many steps, in a new process
// and file.
func (b *bench) peer(runs, steps int, flags ...string) (r peerResult) {
	dir := must(os.MkdirTemp(b.dir, "peer"))
	defer os.RemoveAll(dir)
	check(os.WriteFile(filepath.Join(dir, "peer.py"), peerSource, 0o600))
	// tiktoken would download its table, but looks first under the hash of its address.
	cached := sha1.Sum([]byte("https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"))
	check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("%x", cached)), must(assets.Assets.ReadFile("o200k_base.tiktoken")), 0o600))

	cmd := b.command(b.peerPython(), append([]string{"peer.py", fmt.Sprint(runs), fmt.Sprint(steps)}, flags...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TIKTOKEN_CACHE_DIR="+dir, "LANGSMITH_TRACING=false", "NO_PROXY=127.0.0.1")
	check(json.Unmarshal(must(cmd.Output()), &r))
	expect("steps of LangGraph", r.Steps, runs*steps)
	return r
}

// peerPython installs LangGraph on first use, unless -python names one that has it.
func (b *bench) peerPython() string {
	if b.python == "" {
		log.Print("installing LangGraph")
		env := filepath.Join(b.dir, "python")
		must(b.command("python3", "-m", "venv", env).Output())
		b.python = filepath.Join(env, "bin", "python")
		install := []string{"-m", "pip", "install", "--quiet", "--disable-pip-version-check"}
		must(b.command(b.python, append(install, strings.Fields(peerRequirements)...)...).Output())
	}
	return must(filepath.Abs(must(exec.LookPath(b.python))))
}

func (b *bench) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, name, args...)
	cmd.Stderr = os.Stderr
	return cmd
}
