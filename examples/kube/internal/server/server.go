// Package server makes a command of package extender: flags, TLS and shutdown.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"

	"github.com/schedpolicy/schedpolicy/examples/kube/extender"
)

// drainTimeout is how long calls under way get to finish at shutdown.
const drainTimeout = 20 * time.Second

// A Config is what the flags say.
type Config struct {
	// Address and Kubeconfig matter only to [Config.Run].
	Address, Kubeconfig string
	// CertFile and KeyFile turn TLS on. With ClientCAFile, the verbs need a client
	// certificate; probes and metrics do not, as a kubelet has none to show. All
	// three are read for each new connection, so renewing them needs no restart.
	CertFile, KeyFile, ClientCAFile string

	Options extender.Options
}

func (c Config) validate() error {
	var tlsFault error
	switch {
	case (c.CertFile == "") != (c.KeyFile == ""):
		tlsFault = errors.New("--tls-cert-file and --tls-private-key-file need each other")
	case c.ClientCAFile != "" && c.CertFile == "":
		tlsFault = errors.New("--client-ca-file needs --tls-cert-file")
	}
	return errors.Join(tlsFault, c.Options.Validate())
}

// Run serves on the configured address, for the configured cluster.
func (c Config) Run(ctx context.Context) error {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.Kubeconfig
	cluster, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("found no cluster: pass --kubeconfig, or run in a pod")
	} else if err != nil {
		return fmt.Errorf("reading the kubeconfig: %w", err)
	}
	listener, err := net.Listen("tcp", c.Address)
	if err != nil {
		return err
	}
	return c.Serve(ctx, listener, cluster)
}

// Serve answers on the listener until ctx ends, and then lets the calls under way
// finish. It closes the listener.
func (c Config) Serve(ctx context.Context, listener net.Listener, cluster *rest.Config) error {
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	return c.serve(ctx, listener, func() (http.Handler, error) {
		policies, err := extender.Watch(ctx, cluster, c.Options)
		if err != nil {
			return nil, err
		}
		return extender.NewMux(policies), nil
	})
}

func (c Config) serve(ctx context.Context, listener net.Listener, start func() (http.Handler, error)) error {
	defer listener.Close() //nolint:errcheck // The server has closed it, if it started.
	if err := c.validate(); err != nil {
		return err
	}
	if c.CertFile != "" {
		if _, err := c.loadTLS(nil); err != nil {
			return err
		}
		listener = tls.NewListener(listener, &tls.Config{GetConfigForClient: c.loadTLS})
	}
	handler, err := start()
	if err != nil {
		return err
	}
	if c.ClientCAFile != "" {
		handler = verbsNeedCertificate(handler)
	}

	logger := klog.FromContext(ctx)
	server := &http.Server{
		Handler: handler, ErrorLog: klog.NewStandardLogger("WARNING"),
		// The idle timeout outlasts a Go client's, so that no call meets a closing connection.
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return context.WithoutCancel(ctx) },
	}
	logger.Info("Serving", "address", listener.Addr(), "tls", c.CertFile != "", "clientCertificates", c.ClientCAFile != "", "policies", c.Options.Policies)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	logger.Info("Shutting down")
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(drain); err != nil {
		return errors.Join(fmt.Errorf("waiting for calls to finish: %w", err), server.Close())
	}
	return nil
}

func (c Config) loadTLS(*tls.ClientHelloInfo) (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("reading the server's certificate and key: %w", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}}
	if c.ClientCAFile != "" {
		config.ClientAuth = tls.VerifyClientCertIfGiven
		config.ClientCAs, err = cert.NewPool(c.ClientCAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the clients' CA: %w", err)
		}
	}
	return config, nil
}

// verbsNeedCertificate lets only GET through without one. Every verb is a POST.
func verbsNeedCertificate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && len(r.TLS.VerifiedChains) == 0 {
			http.Error(w, "this route needs a client certificate", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
