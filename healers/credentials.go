package healers

import (
	"fmt"
	"time"

	"github.com/noderepair/noderepair/healers/internal/oos"
)

// The values of Credentials.Source.
const (
	SourceAccessKey  = "access-key"
	SourceRRSA       = "rrsa"
	SourceECSRAMRole = "ecs-ram-role"
)

// Credentials says how a Runner proves who it is to Alibaba Cloud.
// Only the chosen source is ever tried, and the fields of the others are ignored.
type Credentials struct {
	// Source is SourceAccessKey, which is the default, SourceRRSA or SourceECSRAMRole.
	Source string
	// AccessKey is called for each request, from any goroutine, so that the key can rotate.
	// While it gives no key, Check refuses every node.
	AccessKey func() (id, secret string)
	// These three are required for RRSA. The file is read afresh for each renewal.
	RoleARN, OIDCProviderARN, OIDCTokenFile string
	// RAMRole names the ECS RAM role. Empty means the one that the instance has.
	RAMRole string
	// STSEndpoint and MetadataEndpoint are URLs that replace Alibaba Cloud's own.
	STSEndpoint, MetadataEndpoint string
}

func (c Credentials) keys(vpc bool, now func() time.Time) (oos.Keys, error) {
	switch c.Source {
	case "", SourceAccessKey:
		return oos.AccessKey(c.AccessKey)
	case SourceRRSA:
		return oos.RRSA{RoleARN: c.RoleARN, ProviderARN: c.OIDCProviderARN, TokenFile: c.OIDCTokenFile, Endpoint: c.STSEndpoint, VPC: vpc}.Keys(now)
	case SourceECSRAMRole:
		return oos.ECSRole{Name: c.RAMRole, Endpoint: c.MetadataEndpoint}.Keys(now)
	}
	return nil, fmt.Errorf("%.40q is not a source of cloud credentials: choose %s, %s or %s", c.Source, SourceAccessKey, SourceRRSA, SourceECSRAMRole)
}
