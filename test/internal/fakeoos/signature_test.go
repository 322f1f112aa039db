package fakeoos

import (
	"net/http"
	"net/url"
	"testing"
)

func TestSignatureVectors(t *testing.T) {
	for _, vector := range []struct {
		host, action, version string
		query                 url.Values
		signature             string
	}{
		{ // From Alibaba's description of signature method V3.
			"ecs.cn-shanghai.aliyuncs.com", "RunInstances", "2014-05-26",
			url.Values{"ImageId": {"win2019_1809_x64_dtc_zh-cn_40G_alibase_20230811.vhd"}, "RegionId": {"cn-shanghai"}},
			"06563a9e1b43f5dfe96b81484da74bceab24a1d853912eee15083a6f0f3283c0",
		},
		{ // The characters that URL encoders disagree about, as Alibaba's client signs them.
			"oos.cn-hangzhou.aliyuncs.com", "ListExecutions", "2019-06-01",
			url.Values{"RegionId": {"cn-hangzhou"}, "Tags": {`{"k":"a b+c*~"}`}},
			"a28ce94b50517212d83eb6fd4730261095c60c613ac0c5116ebd2f831259d6ee",
		},
	} {
		headers := headersToSign(&http.Request{Host: vector.host, Header: http.Header{
			"Accept":                {"application/json"},
			"X-Acs-Action":          {vector.action},
			"X-Acs-Version":         {vector.version},
			"X-Acs-Date":            {"2023-10-26T10:22:32Z"},
			"X-Acs-Signature-Nonce": {"3156853299f313e23d1673dc12e1703d"},
			"X-Acs-Content-Sha256":  {hash("")},
		}})
		if got := sign("YourAccessKeySecret", http.MethodPost, vector.query, headers); got != vector.signature {
			t.Errorf("%s: got %s, want %s", vector.action, got, vector.signature)
		}
	}
}
