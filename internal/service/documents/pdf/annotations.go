package pdf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"
)

const (
	hiddenFlags  = enums.FPDF_ANNOT_FLAG_HIDDEN | enums.FPDF_ANNOT_FLAG_NOVIEW
	passwordFlag = 1 << 13 // of a text field
)

// annotations returns what people have added to the page, which is no part of its text.
func (r *reader) annotations() (fields []field, strikeOuts rules) {
	entered := false
	for i := range query(r, r.engine.FPDFPage_GetAnnotCount, requests.FPDFPage_GetAnnotCount{Page: r.page}).Count {
		a := ask(r.engine.FPDFPage_GetAnnot, requests.FPDFPage_GetAnnot{Page: r.page, Index: i}).Annotation
		kind := ask(r.engine.FPDFAnnot_GetSubtype, requests.FPDFAnnot_GetSubtype{Annotation: a}).Subtype
		switch {
		case ask(r.engine.FPDFAnnot_GetFlags, requests.FPDFAnnot_GetFlags{Annotation: a}).Flags&hiddenFlags != 0:
		case kind == enums.FPDF_ANNOT_SUBTYPE_STRIKEOUT:
			strikeOuts = append(strikeOuts, r.strikeOut(a)...)
		case kind == enums.FPDF_ANNOT_SUBTYPE_FREETEXT:
			fields = append(fields, field{box: r.placeOf(a), value: tidy(r.entry(a, "Contents"))})
		case kind == enums.FPDF_ANNOT_SUBTYPE_WIDGET:
			if !entered {
				r.enterForm()
				entered = true
			}
			if f, ok := r.field(a); ok {
				fields = append(fields, f)
			}
		}
		ask(r.engine.FPDFPage_CloseAnnot, requests.FPDFPage_CloseAnnot{Annotation: a})
	}
	if entered {
		query(r, r.engine.FORM_OnBeforeClosePage, requests.FORM_OnBeforeClosePage{Page: r.page, FormHandle: r.form})
	}
	return fields, strikeOuts.joined()
}

func (r *reader) placeOf(a references.FPDF_ANNOTATION) box {
	return r.boxOf(ask(r.engine.FPDFAnnot_GetRect, requests.FPDFAnnot_GetRect{Annotation: a}).Rect)
}

func (r *reader) entry(a references.FPDF_ANNOTATION, key string) string {
	return ask(r.engine.FPDFAnnot_GetStringValue, requests.FPDFAnnot_GetStringValue{Annotation: a, Key: key}).Value
}

func tidy(text string) string { return strings.TrimSpace(lineEnds.Replace(text)) }

// strikeOut returns a rule for each line of text that the annotation covers.
func (r *reader) strikeOut(a references.FPDF_ANNOTATION) (found rules) {
	for i := range ask(r.engine.FPDFAnnot_CountAttachmentPoints, requests.FPDFAnnot_CountAttachmentPoints{Annotation: a}).Count {
		q := ask(r.engine.FPDFAnnot_GetAttachmentPoints, requests.FPDFAnnot_GetAttachmentPoints{Annotation: a, Index: i}).QuadPoints
		b := r.upright.box(rectangle(q.X1, q.Y1, q.X2, q.Y2).union(rectangle(q.X3, q.Y3, q.X4, q.Y4)))
		found = append(found, rule{b.y.middle(), b.x})
	}
	if found == nil {
		b := r.placeOf(a)
		return rules{{b.y.middle(), b.x}}
	}
	return found
}

// enterForm shows the page to PDFium's form filler, which resolves what a field inherits and
// finds fields that the file's list of them omits. This build of PDFium runs no scripts.
func (r *reader) enterForm() {
	if r.form == "" {
		r.form = query(r, r.engine.FPDFDOC_InitFormFillEnvironment, requests.FPDFDOC_InitFormFillEnvironment{Document: r.file, FormFillInfo: noViewer}).FormHandle
	}
	query(r, r.engine.FORM_OnAfterLoadPage, requests.FORM_OnAfterLoadPage{Page: r.page, FormHandle: r.form})
}

// noViewer has the callbacks that the form filler insists on.
var noViewer = structs.FPDF_FORMFILLINFO{
	FFI_Invalidate:         func(references.FPDF_PAGE, float64, float64, float64, float64) {},
	FFI_SetCursor:          func(enums.FXCT) {},
	FFI_SetTimer:           func(int, func(int)) int { return 0 },
	FFI_KillTimer:          func(int) {},
	FFI_GetLocalTime:       func() structs.FPDF_SYSTEMTIME { return structs.FPDF_SYSTEMTIME{} },
	FFI_GetPage:            func(references.FPDF_DOCUMENT, int) *references.FPDF_PAGE { return nil },
	FFI_GetRotation:        func(references.FPDF_PAGE) enums.FPDF_PAGE_ROTATION { return 0 },
	FFI_ExecuteNamedAction: func(string) {},
}

func (r *reader) field(a references.FPDF_ANNOTATION) (f field, ok bool) {
	f.box = r.placeOf(a)
	f.name = tidy(cmp.Or(
		ask(r.engine.FPDFAnnot_GetFormFieldAlternateName, requests.FPDFAnnot_GetFormFieldAlternateName{FormHandle: r.form, Annotation: a}).FormFieldAlternateName,
		ask(r.engine.FPDFAnnot_GetFormFieldName, requests.FPDFAnnot_GetFormFieldName{FormHandle: r.form, Annotation: a}).FormFieldName))
	value := ask(r.engine.FPDFAnnot_GetFormFieldValue, requests.FPDFAnnot_GetFormFieldValue{FormHandle: r.form, Annotation: a}).FormFieldValue

	switch kind := ask(r.engine.FPDFAnnot_GetFormFieldType, requests.FPDFAnnot_GetFormFieldType{FormHandle: r.form, Annotation: a}).FormFieldType; kind {
	case enums.FPDF_FORMFIELD_TYPE_TEXTFIELD:
		if ask(r.engine.FPDFAnnot_GetFormFieldFlags, requests.FPDFAnnot_GetFormFieldFlags{FormHandle: r.form, Annotation: a}).Flags&passwordFlag == 0 {
			f.value = tidy(value)
		}
	case enums.FPDF_FORMFIELD_TYPE_COMBOBOX, enums.FPDF_FORMFIELD_TYPE_LISTBOX:
		f.value = tidy(cmp.Or(r.chosen(a), value)) // a combo box can also be typed into
	case enums.FPDF_FORMFIELD_TYPE_CHECKBOX, enums.FPDF_FORMFIELD_TYPE_RADIOBUTTON:
		f.value, f.tick = "[ ]", true
		if r.isTicked(a, kind) {
			f.value = "[x]"
		}
		if kind == enums.FPDF_FORMFIELD_TYPE_RADIOBUTTON { // its group shares the name
			f.option = r.option(a)
		}
	default:
		return f, false
	}
	return f, f.x.length() > 0 && f.y.length() > 0 // forms keep their scripts' data in fields of no size
}

// chosen lists the selected options as they are shown, which need not be as they are stored.
func (r *reader) chosen(a references.FPDF_ANNOTATION) string {
	var labels []string
	for i := range ask(r.engine.FPDFAnnot_GetOptionCount, requests.FPDFAnnot_GetOptionCount{FormHandle: r.form, Annotation: a}).OptionCount {
		if ask(r.engine.FPDFAnnot_IsOptionSelected, requests.FPDFAnnot_IsOptionSelected{FormHandle: r.form, Annotation: a, Index: i}).IsOptionSelected {
			labels = append(labels, ask(r.engine.FPDFAnnot_GetOptionLabel, requests.FPDFAnnot_GetOptionLabel{FormHandle: r.form, Annotation: a, Index: i}).OptionLabel)
		}
	}
	return strings.Join(labels, ", ")
}

// isTicked goes by the state that is shown, and by the value for a box that has no appearance
// stream. PDFium shows such a box as empty, and calls its option "Yes".
func (r *reader) isTicked(a references.FPDF_ANNOTATION, kind enums.FPDF_FORMFIELD_TYPE) bool {
	value, option := r.entry(a, "V"), r.option(a)
	return isOn(r.entry(a, "AS")) || kind == enums.FPDF_FORMFIELD_TYPE_CHECKBOX && isOn(value) &&
		(value == option || value == "Yes" || option == "Yes" && !slices.Contains([]string{"no", "false", "0"}, strings.ToLower(value)))
}

func isOn(state string) bool { return state != "" && !strings.EqualFold(state, "Off") }

// option returns the value that a check box or a radio button gives its field when it is ticked.
func (r *reader) option(a references.FPDF_ANNOTATION) string {
	option := ask(r.engine.FPDFAnnot_GetFormFieldExportValue, requests.FPDFAnnot_GetFormFieldExportValue{FormHandle: r.form, Annotation: a}).Value
	if shown := r.entry(a, "AS"); option == "Yes" && isOn(shown) {
		return shown
	}
	return option
}
