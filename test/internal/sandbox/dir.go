package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// What a sandbox makes in its folder.
const (
	// lockFile is locked while a sandbox runs. It stays afterwards, as proof that the other files are a sandbox's.
	lockFile          = "sandbox.lock"
	infoFile          = "sandbox.json"
	partialInfoFile   = infoFile + ".partial"
	kubeconfigFile    = "kubeconfig"
	botKubeconfigFile = "bot.kubeconfig"
	botLogFile        = "bot.log"
	botStateFile      = "state/noderepair.db"
	controlPlaneDir   = "controlplane"
	replicasDir       = "replicas"
)

// leftovers are what a finished sandbox leaves and the next one removes.
var leftovers = []string{partialInfoFile, kubeconfigFile, botKubeconfigFile, botLogFile, botStateFile, controlPlaneDir, replicasDir}

// Info is the content of sandbox.json.
type Info struct {
	URL        string `json:"url"`
	Kubeconfig string `json:"kubeconfig"`
	Kubectl    string `json:"kubectl"`
}

func (s *Sandbox) path(name string) string { return filepath.Join(s.dir, name) }

// claimDir takes the folder for this sandbox alone, and clears it of an earlier one's files.
func (s *Sandbox) claimDir(dir string) (err error) {
	if dir == "" {
		return errors.New("the sandbox needs a folder for its data: name one with --dir")
	}
	if s.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	s.Kubeconfig, s.BotKubeconfig = s.path(kubeconfigFile), s.path(botKubeconfigFile)
	s.BotLog, s.BotStateFile = s.path(botLogFile), s.path(botStateFile)

	if err := s.refuseForeignFiles(); err != nil {
		return err
	}
	if err := s.lockDir(); err != nil {
		return err
	}
	for _, name := range append([]string{infoFile}, leftovers...) {
		if err := os.RemoveAll(s.path(name)); err != nil {
			return fmt.Errorf("clear away the last sandbox: %w", err)
		}
	}
	return os.MkdirAll(filepath.Dir(s.BotStateFile), 0o700)
}

func (s *Sandbox) refuseForeignFiles() error {
	if _, err := os.Lstat(s.path(lockFile)); err == nil {
		return nil
	}
	for _, name := range leftovers {
		if _, err := os.Lstat(s.path(name)); err == nil {
			return fmt.Errorf("%s was not made by a sandbox and would be overwritten: choose another --dir", s.path(name))
		}
	}
	return nil
}

func (s *Sandbox) lockDir() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return fmt.Errorf("make the sandbox's folder: %w", err)
	}
	lock, err := os.OpenFile(s.path(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("lock the sandbox's folder: %w", err)
	}
	s.onClose(func() { _ = lock.Close() })
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("another sandbox is running in %s: stop it, or choose another --dir", s.dir)
	}
	return os.NewSyscallError("flock", err)
}

// announce writes sandbox.json in one step, since its arrival tells others that the sandbox is ready.
func (s *Sandbox) announce() error {
	info, err := json.MarshalIndent(Info{URL: s.URL, Kubeconfig: s.Kubeconfig, Kubectl: s.Kubectl}, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.path(partialInfoFile), append(info, '\n'), 0o600); err != nil {
		return err
	}
	s.onClose(func() { _ = os.Remove(s.path(infoFile)) })
	return os.Rename(s.path(partialInfoFile), s.path(infoFile))
}
