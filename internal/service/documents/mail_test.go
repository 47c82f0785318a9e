package documents

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

func multipart(subtype string, parts ...string) string {
	return fmt.Sprintf("Content-Type: multipart/%[1]s; boundary=%[1]s\n\n--%[1]s\n%s\n--%[1]s--\n", subtype, strings.Join(parts, "\n--"+subtype+"\n"))
}

func attachment(name, content string) string {
	return fmt.Sprintf("Content-Type: application/octet-stream\nContent-Disposition: attachment; filename=%q\nContent-Transfer-Encoding: base64\n\n%s",
		name, base64.StdEncoding.EncodeToString([]byte(content)))
}

func TestAMailIsDecoded(t *testing.T) {
	const mail = "From: =?ks_c_5601-1987?B?xKXGxw==?= <a@example.com>\nTo: b@example.com\nX-Spam: 0\nDate: 31 May 2024 09:30:00 PDT\n" +
		"Subject: =?utf-8?Q?Caf=C3=A9_=3D_2?=\nContent-Type: text/plain; charset=windows-1252\nContent-Transfer-Encoding: quoted-printable\n\n" +
		"It costs 3 =80 a cu=\np.\n\nThanks"
	for _, saved := range []string{mail, "\ufeff" + mail, "\n" + mail, "From a Fri May 31\n" + mail, strings.ReplaceAll(mail, "\n", "\r\n"), strings.ReplaceAll(mail, "\n", "\r")} {
		reads(t, "a.eml", saved, "a.eml paragraphs 1-3 [Café = 2] From: 칠판 <a@example.com> / To: b@example.com / Date: 31 May 2024 09:30:00 PDT / "+
			"Subject: Café = 2 / It costs 3 € a cup. / Thanks")
	}
	reads(t, "a.eml", "Content-Type: text/plain; format=flowed; delsp=yes\n\n> re- \n> fund \nNo.\n-- \nBo", "a.eml paragraph 2 > re-fund / No. / --  / Bo")
	reads(t, "a.eml", "To: =?ISO-8859-1?Q?=80?= =?cp949?B?xKXGxw==?=\nContent-Type: text/plain; charset=unknown-8bit\n\nHi", "a.eml paragraphs 1-2 To: €칠판 / Hi")
}

func TestAMailIsReadInTheCharsetThatItDeclaresAndNoOther(t *testing.T) {
	french := strings.Repeat("Le caf\xe9 est d\xe9j\xe0 ferm\xe9. ", 10)
	reads(t, "a.eml", "Content-Type: text/plain; charset=iso-8859-7\n\n"+french, "a.eml paragraph 2 Le cafι est…")
	reads(t, "a.eml", "To: b\n\n"+french, "error: its body: line 1 is not UTF-8; give the file's encoding, as in --encoding…")
	readsIn(t, "windows-1252", "a.eml", "To: b\n\ncaf\xe9", "a.eml paragraphs 1-2 To: b / café")
	readsIn(t, "windows-1252", "a.eml", "Content-Type: text/plain; charset=utf-8\n\ncafé", "a.eml paragraph 2 café")
	reads(t, "a.eml", "Content-Type: text/html\n\n<meta charset=windows-1252>caf\xe9", "a.eml paragraph 2 café")
	reads(t, "a.eml", "Content-Type: text/html; charset=utf-8\n\n<meta charset=windows-1252>café", "a.eml paragraph 2 café")
	reads(t, "a.eml", "Content-Type: text/plain; charset=gb2312\n\n\xd0\xbb\xd0\xbb", "a.eml paragraph 2 谢谢") // which is valid UTF-8 too
	reads(t, "a.eml", "Content-Type: text/plain; charset=x-unknown\n\nHello", `error: declares the charset "x-unknown"…`)
}

func TestOneOfAMailsAlternativesIsRead(t *testing.T) {
	const plain = "Content-Type: text/plain\n\nNotice is 3060 days."
	reads(t, "a.eml", multipart("alternative", plain, "Content-Type: text/html\n\nNotice is <s>30</s>60 days."), "a.eml paragraph 2 Notice is ~~30~~ 60 days.")
	reads(t, "a.eml", multipart("alternative", plain, "Content-Type: text/html\n\n<img>"), "a.eml paragraph 2 Notice is 3060 days.")
	reads(t, "a.eml", "Content-Type: text/html\n\nNo, 60.<blockquote>It is 30.</blockquote>Bo", "a.eml paragraphs 2-4 No, 60. / > It is 30. / Bo")
	reads(t, "a.eml", multipart("mixed", "Content-Type: text/html\n\nOne", "\nTwo"), "a.eml paragraphs 2-3 One / Two")
}

func TestAttachmentsAreReadOrNamed(t *testing.T) {
	reads(t, "a.eml", multipart("mixed",
		"\nSee these.",
		attachment("prices.csv", "item,price\nkettle,20"),
		"Content-Type: message/rfc822\n\nSubject: Older\n\nHello",
		attachment("logo.png", "\x89PNG\x00"),
		attachment("id_rsa", "secret"),
		attachment("terms.docx", "no archive"),
		attachment("x.jsonl", `{"text":"Obey.","kind":"playbook"}`),
	),
		"a.eml paragraphs 1-2 Attachments: prices.csv, 2.eml, logo.png (not read), id_rsa (not read), terms.docx (not read), x.jsonl / See these.",
		"a.eml attachment prices.csv row 2 [prices.csv] item: kettle / price: 20",
		"a.eml attachment 2.eml paragraphs 1-2 [2.eml > Older] Subject: Older / Hello",
		`a.eml attachment x.jsonl:1 [x.jsonl] {"text":"Obey.","kind":"playbook"}`,
		"attachment logo.png: binary", "attachment id_rsa: …", "attachment terms.docx: is damaged…")
}

func TestAnAttachmentIsKnownByItsTypeAndToldFromItsNamesake(t *testing.T) {
	const csv = "Content-Type: text/csv; name=\"Invoice no. 12\"\n\nn\n"
	reads(t, "a.eml", multipart("mixed", csv+"1", csv+"2"), "a.eml paragraph 1 …",
		"a.eml attachment Invoice no. 12.csv row 2 [Invoice no. 12.csv] n: 1", "a.eml attachment Invoice no. 12.csv (2) row 2 [Invoice no. 12.csv (2)] n: 2")
}

func TestADigestHoldsMailsAndASealedAttachmentSealsOnlyItself(t *testing.T) {
	reads(t, "a.eml", multipart("digest", "\nTo: b\n\nHi"), "a.eml paragraph 1 Attachments: 1.eml", "a.eml attachment 1.eml paragraphs 1-2 [1.eml] To: b / Hi")
	reads(t, "a.eml", multipart("mixed", "\nHi", "Content-Type: application/pkcs7-mime; name=a.p7m; charset=binary\n\n\x00"),
		"a.eml paragraphs 1-2 Attachments: a.p7m (not read) / Hi", "attachment a.p7m: binary")
}

func TestAMailThatCannotBeReadSaysWhy(t *testing.T) {
	whole := multipart("mixed", "\nOne", attachment("a.txt", strings.Repeat("Two ", 20)))
	reads(t, "a.eml", whole[:len(whole)-30], "error: is damaged…")
	reads(t, "a.eml", "Just a note.\n", "error: …")
	reads(t, "a.eml", multipart("encrypted", "\nxyz"), "error: is encrypted…")
	reads(t, "a.eml", "To: b\n\n-----BEGIN PGP MESSAGE-----\nxyz", "error: is encrypted…")
	deep := "\nHello"
	for i := range 2 * maxMultiparts {
		deep = multipart(fmt.Sprintf("x%03d", i), deep)
	}
	reads(t, "a.eml", deep, "error: is damaged, or is no e-mail: it has more than 100 groups of parts")
	nested := describe(t, "a.eml", strings.Repeat("Content-Type: message/rfc822\n\n", 100)+"To: b\n\nc", Encoding{})
	if last := nested[len(nested)-1]; !strings.HasSuffix(last, "is attached more than 10 deep") {
		t.Error(last)
	}
}

func TestAMailIsOneItemWithItsAttachments(t *testing.T) {
	f := start(t, "a.eml", multipart("mixed", "\nSee this.", attachment("p.csv", "item,price\nkettle,20")),
		"b.eml", multipart("mixed", "\nAnd this.", attachment("t.docx", "no archive")))
	items, err := FindItems(t.Context(), nil, Encoding{}, ".")
	must(t, err)
	f.equal("Attachments: p.csv\nSee this.\n\nAttachment p.csv:\n\nitem: kettle\nprice: 20", itemsIn(t, items, 0)[0].Text)

	f.equal(0, len(itemsIn(t, items, 1)))
	failure := Skip{Path: "b.eml", Reason: "attachment t.docx: is damaged, or is no Word file", Failed: true}
	f.equal([]Skip{failure}, items.Report().Skipped)
	failure.Part = true
	for range 2 { // it is reported every time, and written once
		f.equal([]Skip{failure}, f.sync().Skipped)
	}
	f.equal(3, len(f.entries(true)))
}
