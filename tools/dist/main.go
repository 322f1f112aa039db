// Command dist builds what a release is made of, with Go alone. The same commit
// and Go version give the same bytes. `make image` and `make dist` run it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	var o options
	flag.StringVar(&o.root, "root", "..", "the checkout, in whose dist folder the files are written")
	flag.StringVar(&o.version, "version", "", "the version; without it, the chart's appVersion")
	flag.StringVar(&o.platforms, "platforms", "", "OS/ARCH pairs, separated by spaces or commas; without it, all")
	flag.StringVar(&o.push, "push", "", "also push the image to this REGISTRY/REPOSITORY[:TAG]")
	flag.BoolVar(&o.imageOnly, "image-only", false, "build nothing but the image")
	flag.Parse()
	log.SetFlags(0)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		log.Fatalln("dist:", err)
	}
}

type options struct {
	root, version, platforms, push string
	imageOnly                      bool
}

func run(ctx context.Context, o options) error {
	r, err := newRelease(ctx, o)
	if err != nil {
		return err
	}
	if r.scratch, err = os.MkdirTemp("", "noderepair-dist-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.scratch)

	if err := r.writeImage(ctx); err != nil {
		return fmt.Errorf("the image: %w", err)
	}
	if o.imageOnly {
		return nil
	}
	if err := r.writeArchives(ctx); err != nil {
		return fmt.Errorf("the archives: %w", err)
	}
	if err := r.writeChart(); err != nil {
		return fmt.Errorf("the chart: %w", err)
	}
	return r.write("checksums.txt", []byte(r.checksums))
}
