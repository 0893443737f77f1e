"""One small matrix in each format that describes itself."""

SERIES_MATRIX = """\
!Series_title\t"A "quoted" study"
!Series_summary\t"Two
lines"

!Sample_title\t"first"\t"second,
continued"
!Sample_geo_accession\t"GSM1"\t"GSM2"
!Sample_status\t"Public"\t"Public"
!Sample_characteristics_ch1\t"age: 50"\t"Status: relapse"
!Sample_characteristics_ch1\t"status: free: so far"\t""
!Sample_characteristics_ch2\t"age: pool"\t"age: pool"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"
"p1"\t1.5\tnull
007\t-3\t4
!series_matrix_table_end
"""
FAMILY = """\
^SERIES = GSE1
!Series_sample_id = GSM1
!Series_sample_id = GSM2
^PLATFORM = GPL1
!platform_table_begin
ID\tGene Symbol
007\t
p1\tTP53
!platform_table_end
^SAMPLE = GSM1
!Sample_platform_id = GPL1
!Sample_characteristics_ch1 = age: 50
#VALUE = signal
!sample_table_begin
ID_REF\tVALUE
p1\t1.5
007\t-3
!sample_table_end
^SAMPLE = GSM2
!Sample_platform_id = GPL1
!sample_table_begin
ID_REF\tABS_CALL\tVALUE
007\tP\t4
!sample_table_end
"""
DATASET = """\
^DATASET = GDS1
!dataset_feature_count = 2
^SUBSET = GDS1_1
!subset_description = 50
!subset_sample_id = GSM1
!subset_type = age
^DATASET = GDS1
#GSM1 = Value for GSM1: first
!dataset_table_begin
ID_REF\tIDENTIFIER\tGSM1\tGSM2\tGene ID
p1\tTP53\t1.5\tnull\t7157
007\t007\t-3\t4
!dataset_table_end
"""
GCT_2 = "#1.2\t\t\n2\t2\nName\tDescription\tGSM1\tGSM2\np1\tTP53\t1.5\t\n007\tna\t-3\t4\n"
GCT_3 = """\
#1.3
2\t2\t1\t1
id\tsymbol\tGSM1\tGSM2
age\tna\t50\t-666
p1\tTP53\t1.5\tNaN
007\t\t-3\t4
"""
RES = "Description\tAccession\tGSM1\t\tGSM2\t\n\n2\nTP53\tp1\t1.5\tP\t\tA\n\t007\t-3\tA\t4\tP\n"
FORMATS = {
    "series matrix": SERIES_MATRIX,
    "family": FAMILY,
    "data set": DATASET,
    "GCT 1.2": GCT_2,
    "GCT 1.3": GCT_3,
    "RES": RES,
}
