/* The operations under test: OPERATION(name, operands, check, ptx), which the includer defines.
   The sources are a, b and c and the result is r, as 64 bits; a0 and a1 are the words of a, and
   ah is its low half. Matrix fragments come from x0-x15 and their low words w0-w15. */
/* clang-format off */

#define EXACT(name, operands, ptx) OPERATION(name, operands, BIT_EXACT, ptx)
#define ROUNDED(name, operands, op, rest) \
    EXACT(name##_rn, operands, op ".rn" rest) EXACT(name##_rz, operands, op ".rz" rest) \
    EXACT(name##_rm, operands, op ".rm" rest) EXACT(name##_rp, operands, op ".rp" rest)
#define WHOLE(name, operands, rest) \
    EXACT(name##_rni, operands, "cvt.rni" rest) EXACT(name##_rzi, operands, "cvt.rzi" rest) \
    EXACT(name##_rmi, operands, "cvt.rmi" rest) EXACT(name##_rpi, operands, "cvt.rpi" rest)
#define TO_16 "; cvt.u32.u16 r0, rh;"
#define TO_64 "; mov.b64 {r0, r1}, r;"
#define BIT(test, rest) "setp." test rest "; shl.b32 r0, r0, 1; @p or.b32 r0, r0, 1;"
#define RELATIONS(rest) \
    BIT("lt", rest) BIT("eq", rest) BIT("le", rest) BIT("gt", rest) BIT("ne", rest) BIT("ge", rest) \
    BIT("num", rest) BIT("nan", rest) BIT("ltu", rest) BIT("equ", rest) BIT("leu", rest) \
    BIT("gtu", rest) BIT("neu", rest) BIT("geu", rest)
#define BOTH "; selp.b32 r0, 1, 0, p; selp.b32 r1, 1, 0, q;"

/* f32 */
ROUNDED(add_f32, SINGLES, "add", ".f32 r0, a0, b0;")
ROUNDED(mul_f32, SINGLES, "mul", ".f32 r0, a0, b0;")
ROUNDED(fma_f32, SINGLES, "fma", ".f32 r0, a0, b0, c0;")
ROUNDED(add_ftz, SINGLES, "add", ".ftz.f32 r0, a0, b0;")
ROUNDED(mul_ftz, SINGLES, "mul", ".ftz.f32 r0, a0, b0;")
ROUNDED(fma_ftz, SINGLES, "fma", ".ftz.f32 r0, a0, b0, c0;")
ROUNDED(div_f32, SINGLES, "div", ".f32 r0, a0, b0;")
EXACT(div_ftz, SINGLES, "div.rn.ftz.f32 r0, a0, b0;")
EXACT(sqrt_f32, SINGLES, "sqrt.rn.f32 r0, a0;")
EXACT(rcp_f32, SINGLES, "rcp.rn.f32 r0, a0;")
EXACT(saturated_f32, SINGLES, "add.sat.f32 r0, a0, b0; fma.rn.sat.f32 r1, a0, b0, c0;")
EXACT(signs_f32, SINGLES, "abs.f32 a0, a0; neg.f32 b0, b0; fma.rn.f32 r0, a0, c0, b0; mov.b32 r1, b0;")
EXACT(extremes_f32, SINGLES, "min.f32 r0, a0, b0; max.f32 r1, a0, b0;")
EXACT(extremes_ftz_nan, SINGLES, "min.ftz.f32 r0, a0, b0; max.NaN.f32 r1, a0, b0;")
EXACT(xorsign_f32, SINGLES, "min.xorsign.abs.f32 r0, a0, b0; max.NaN.xorsign.abs.f32 r1, a0, b0;")
EXACT(setp_f32, SINGLES, RELATIONS(".f32 p, a0, b0"))
EXACT(setp_ftz, SINGLES, RELATIONS(".ftz.f32 p, a0, b0"))
EXACT(setp_combined, SINGLES, "setp.gt.f32 p, c0, b0; setp.lt.xor.f32 p|q, a0, b0, p" BOTH)
EXACT(set_select_f32, SINGLES, "set.leu.f32.f32 r0, a0, b0; slct.f32.f32 r1, a0, b0, c0;")

/* f64 */
ROUNDED(add_f64, DOUBLES, "add", ".f64 r, a, b" TO_64)
ROUNDED(mul_f64, DOUBLES, "mul", ".f64 r, a, b" TO_64)
ROUNDED(fma_f64, DOUBLES, "fma", ".f64 r, a, b, c" TO_64)
EXACT(signs_f64, DOUBLES, "abs.f64 a, a; neg.f64 b, b; fma.rn.f64 r, a, c, b" TO_64)
EXACT(neg_f64, DOUBLES, "neg.f64 r, a" TO_64)
EXACT(immediate_f64, DOUBLES, "fma.rn.f64 r, a, 0d4008000000000000, b" TO_64)
EXACT(div_f64, DOUBLES, "div.rn.f64 r, a, b" TO_64)
EXACT(sqrt_f64, DOUBLES, "sqrt.rn.f64 r, a" TO_64)
EXACT(rcp_f64, DOUBLES, "rcp.rn.f64 r, a" TO_64)
EXACT(min_f64, DOUBLES, "min.f64 r, a, b" TO_64)
EXACT(max_f64, DOUBLES, "max.f64 r, a, b" TO_64)
EXACT(setp_f64, DOUBLES, RELATIONS(".f64 p, a, b"))

/* f16 and bf16 */
#define PAIRS(type, operands) \
    EXACT(add_mul_##type, operands, "add.rn." #type "x2 r0, a0, b0; mul.rn." #type "x2 r1, a0, b0;") \
    EXACT(fma_##type, operands, "fma.rn." #type "x2 r0, a0, b0, c0; fma.rn.relu." #type "x2 r1, a0, b0, c0;") \
    EXACT(scalar_##type, operands, "fma.rn." #type " rh, ah, bh, ch" TO_16) \
    EXACT(signs_##type, operands, "abs." #type "x2 r0, a0; neg." #type "x2 r1, a0;") \
    EXACT(extremes_##type, operands, "min." #type "x2 r0, a0, b0; max.NaN." #type "x2 r1, a0, b0;") \
    EXACT(max3_##type, operands, "max." #type "x2 r0, a0, b0; max." #type "x2 r0, r0, c0;") \
    EXACT(xorsign_##type, operands, "min.xorsign.abs." #type "x2 r0, a0, b0;") \
    EXACT(setp_##type, operands, RELATIONS("." #type " p, ah, bh")) \
    EXACT(setp_pair_##type, operands, "setp.ltu." #type "x2 p|q, a0, b0" BOTH) \
    EXACT(set_##type, operands, "set.ge." #type "x2." #type "x2 r0, a0, b0; set.ne.u32." #type "x2 r1, a0, b0;") \
    EXACT(f32_from_##type, operands, "cvt.f32." #type " r0, ah;") \
    EXACT(f64_from_##type, operands, "cvt.f64." #type " r, ah" TO_64) \
    WHOLE(round_##type, operands, "." #type "." #type " rh, ah" TO_16) \
    EXACT(integers_from_##type, operands, "cvt.rni.s32." #type " r0, ah; cvt.rzi.u16." #type " rh, ah; cvt.u32.u16 r1, rh;") \
    EXACT(s64_from_##type, operands, "cvt.rmi.s64." #type " r, ah" TO_64) \
    ROUNDED(type##_from_f32, SINGLES, "cvt", "." #type ".f32 rh, a0" TO_16) \
    ROUNDED(type##_from_f64, DOUBLES, "cvt", "." #type ".f64 rh, a" TO_16) \
    ROUNDED(type##_from_s32, INTEGERS, "cvt", "." #type ".s32 rh, a0" TO_16) \
    EXACT(pack_##type, SINGLES, "cvt.rn." #type "x2.f32 r0, a0, b0; cvt.rz.relu." #type "x2.f32 r1, a0, b0;") \
    EXACT(satfinite_##type, SINGLES, "cvt.rn.satfinite." #type "x2.f32 r0, a0, b0;")
PAIRS(f16, HALVES)
PAIRS(bf16, BFLOATS)
EXACT(ftz_f16, HALVES, "mul.rn.ftz.f16x2 r0, a0, b0; fma.rn.ftz.f16x2 r1, a0, b0, c0;")
EXACT(saturated_f16, HALVES, "add.rn.sat.f16x2 r0, a0, b0; fma.rn.sat.f16x2 r1, a0, b0, c0;")

/* Conversions */
ROUNDED(f32_from_f64, DOUBLES, "cvt", ".f32.f64 r0, a;")
EXACT(ftz_from_f64, DOUBLES, "cvt.rn.ftz.f32.f64 r0, a;")
EXACT(f64_from_f32, SINGLES, "cvt.f64.f32 r, a0" TO_64)
EXACT(f64_from_ftz, SINGLES, "cvt.ftz.f64.f32 r, a0" TO_64)
EXACT(bf16_from_f16, HALVES, "cvt.rn.bf16.f16 rh, ah" TO_16)
EXACT(f16_from_bf16, BFLOATS, "cvt.rn.f16.bf16 rh, ah" TO_16)
WHOLE(round_f32, SINGLES, ".f32.f32 r0, a0;")
WHOLE(round_f64, DOUBLES, ".f64.f64 r, a" TO_64)
WHOLE(s32_from_f32, SINGLES, ".s32.f32 r0, a0;")
WHOLE(s64_from_f64, DOUBLES, ".s64.f64 r, a" TO_64)
EXACT(ceil_ftz, SINGLES, "cvt.rpi.ftz.f32.f32 r0, a0; cvt.rpi.ftz.u32.f32 r1, a0;")
EXACT(small_from_f32, SINGLES, "cvt.rzi.s16.f32 r0, a0; cvt.rni.u16.f32 r1, a0;")
EXACT(bytes_from_f32, SINGLES, "cvt.rzi.s8.f32 r0, a0; cvt.rni.u8.f32 r1, a0;")
EXACT(u64_from_f32, SINGLES, "cvt.rzi.u64.f32 r, a0" TO_64)
EXACT(s64_from_f32, SINGLES, "cvt.rni.s64.f32 r, a0" TO_64)
EXACT(words_from_f64, DOUBLES, "cvt.rzi.s32.f64 r0, a; cvt.rni.u32.f64 r1, a;")
EXACT(small_from_f64, DOUBLES, "cvt.rzi.s16.f64 r0, a; cvt.rni.u16.f64 r1, a;")
EXACT(u64_from_f64, DOUBLES, "cvt.rzi.u64.f64 r, a" TO_64)
ROUNDED(f32_from_s32, INTEGERS, "cvt", ".f32.s32 r0, a0;")
ROUNDED(f32_from_u64, INTEGERS, "cvt", ".f32.u64 r0, a;")
ROUNDED(f64_from_s64, INTEGERS, "cvt", ".f64.s64 r, a" TO_64)
EXACT(f32_from_u32_s64, INTEGERS, "cvt.rn.f32.u32 r0, a0; cvt.rn.f32.s64 r1, a;")
EXACT(f32_from_small, INTEGERS, "shr.u32 a0, a0, 16; cvt.rn.f32.s16 r0, a0; shr.u32 b0, b0, 8; cvt.rn.f32.s8 r1, b0;")
EXACT(f64_from_s32, INTEGERS, "cvt.rn.f64.s32 r, a0" TO_64)
EXACT(f64_from_u64, INTEGERS, "cvt.rn.f64.u64 r, a" TO_64)
EXACT(tf32_from_f32, SINGLES, "cvt.rn.tf32.f32 r0, a0; cvt.rz.relu.tf32.f32 r1, a0;")
#define QUARTERS(type) \
    EXACT(type##_from_f32, SINGLES, "cvt.rn.satfinite." #type "x2.f32 rh, a0, b0" TO_16) \
    EXACT(type##_from_f16, HALVES, "cvt.rn.satfinite.relu." #type "x2.f16x2 rh, a0" TO_16) \
    EXACT(f16_from_##type, INTEGERS, "cvt.rn.f16x2." #type "x2 r0, ah;")
QUARTERS(e4m3)
QUARTERS(e5m2)
EXACT(pack_s8, SINGLES, "cvt.rni.s32.f32 a0, a0; cvt.rni.s32.f32 b0, b0; cvt.pack.sat.s8.s32.b32 r0, a0, b0, c0;")
EXACT(pack_u8, SINGLES, "cvt.rzi.s32.f32 a0, a0; cvt.rzi.s32.f32 b0, b0; cvt.pack.sat.u8.s32.b32 r0, a0, b0, c0;")

/* Atomics, on the thread's own result */
#define ATOMIC(size, op, first, second, result) \
    "st.global." size " [out], " first "; atom.global.add." op " " result ", [out], " second "; ld.volatile.global." size " " result ", [out]"
EXACT(atomic_f32, SINGLES, ATOMIC("b32", "f32", "a0", "b0", "r0") ";")
EXACT(atomic_f16, HALVES, ATOMIC("b32", "noftz.f16x2", "a0", "b0", "r0") ";")
EXACT(atomic_bf16, BFLOATS, ATOMIC("b32", "noftz.bf16x2", "a0", "b0", "r0") ";")
EXACT(atomic_f64, DOUBLES, ATOMIC("b64", "f64", "a", "b", "r") TO_64)

/* MUFU */
OPERATION(mufu_rcp, SINGLES, NEAR_F32, "rcp.approx.ftz.f32 r0, a0;")
OPERATION(mufu_rsq, SINGLES, NEAR_F32, "rsqrt.approx.ftz.f32 r0, a0;")
OPERATION(mufu_sqrt, SINGLES, NEAR_F32, "sqrt.approx.ftz.f32 r0, a0;")
OPERATION(mufu_ex2, SINGLES, NEAR_F32, "ex2.approx.ftz.f32 r0, a0;")
OPERATION(mufu_lg2, SINGLES, NEAR_FIXED_POINT, "lg2.approx.ftz.f32 r0, a0;")
OPERATION(mufu_sin, SINGLES, NEAR_FIXED_POINT, "sin.approx.ftz.f32 r0, a0;")
OPERATION(mufu_cos, SINGLES, NEAR_FIXED_POINT, "cos.approx.ftz.f32 r0, a0;")
OPERATION(mufu_tanh, SINGLES, NEAR_TANH, "tanh.approx.f32 r0, a0;")
OPERATION(mufu_rcp64h, DOUBLES, NEAR_HIGH_WORD, "rcp.approx.ftz.f64 r, a; mov.b64 {a0, r0}, r;")
OPERATION(mufu_rsq64h, DOUBLES, NEAR_HIGH_WORD, "rsqrt.approx.ftz.f64 r, a; mov.b64 {a0, r0}, r;")
OPERATION(mufu_ex2_f16, HALVES, NEAR_F16, "ex2.approx.f16 rh, ah" TO_16)
OPERATION(mufu_tanh_f16, HALVES, NEAR_F16, "tanh.approx.f16 rh, ah" TO_16)
OPERATION(mufu_ex2_bf16, BFLOATS, NEAR_BF16, "ex2.approx.ftz.bf16 rh, ah" TO_16)
OPERATION(mufu_tanh_bf16, BFLOATS, NEAR_BF16, "tanh.approx.bf16 rh, ah" TO_16)

/* Matrices. Odd and even blocks keep different halves of the result. */
#define MMA(shape) "mma.sync.aligned." shape ".row.col."
#define ODD_BLOCK "; mov.u32 a0, %%ctaid.x; and.b32 a0, a0, 1; setp.ne.u32 p, a0, 0;"
#define FOUR(a, b) " {w12, w13, w14, w15}, {" a "}, {" b "}, {w8, w9, w10, w11}" ODD_BLOCK \
    "selp.b32 r0, w14, w12, p; selp.b32 r1, w15, w13, p;"
#define TWO(a, b) " {r0, r1}, {" a "}, {" b "}, {w8, w9};"
#define FOUR_DOUBLES(a, b) "f64.f64.f64.f64 {x12, x13, x14, x15}, {" a "}, {" b "}, {x12, x13, x14, x15}" ODD_BLOCK \
    "selp.b64 r, x15, x12, p" TO_64
EXACT(hmma_16816_f32, HALVES, MMA("m16n8k16") "f32.f16.f16.f32" FOUR("w0, w1, w2, w3", "w4, w5"))
EXACT(hmma_1688_f32, HALVES, MMA("m16n8k8") "f32.f16.f16.f32" FOUR("w0, w1", "w4"))
EXACT(hmma_16816_f16, HALVES, MMA("m16n8k16") "f16.f16.f16.f16" TWO("w0, w1, w2, w3", "w4, w5"))
EXACT(hmma_1688_f16, HALVES, MMA("m16n8k8") "f16.f16.f16.f16" TWO("w0, w1", "w4"))
EXACT(hmma_16816_bf16, BFLOATS, MMA("m16n8k16") "f32.bf16.bf16.f32" FOUR("w0, w1, w2, w3", "w4, w5"))
EXACT(hmma_1688_bf16, BFLOATS, MMA("m16n8k8") "f32.bf16.bf16.f32" FOUR("w0, w1", "w4"))
EXACT(hmma_1688_tf32, SINGLES, MMA("m16n8k8") "f32.tf32.tf32.f32" FOUR("w0, w1, w2, w3", "w4, w5"))
EXACT(hmma_1684_tf32, SINGLES, MMA("m16n8k4") "f32.tf32.tf32.f32" FOUR("w0, w1", "w4"))
EXACT(imma_8816, INTEGERS, MMA("m8n8k16") "s32.s8.u8.s32" TWO("w0", "w4"))
EXACT(imma_16816, INTEGERS, MMA("m16n8k16") "s32.u8.s8.s32" FOUR("w0, w1", "w4"))
EXACT(imma_16832, INTEGERS, MMA("m16n8k32") "s32.u8.u8.s32" FOUR("w0, w1, w2, w3", "w4, w5"))
EXACT(imma_saturated, INTEGERS, MMA("m16n8k32") "satfinite.s32.s8.s8.s32" FOUR("w0, w1, w2, w3", "w4, w5"))
EXACT(dmma_884, DOUBLES, MMA("m8n8k4") "f64.f64.f64.f64 {x12, x13}, {x0}, {x4}, {x8, x9}" ODD_BLOCK "selp.b64 r, x13, x12, p" TO_64)
EXACT(dmma_1684, DOUBLES, MMA("m16n8k4") "rm." FOUR_DOUBLES("x0, x1", "x8"))
EXACT(dmma_1688, DOUBLES, MMA("m16n8k8") FOUR_DOUBLES("x0, x1, x2, x3", "x8, x9"))
EXACT(dmma_16816, DOUBLES, MMA("m16n8k16") FOUR_DOUBLES("x0, x1, x2, x3, x4, x5, x6, x7", "x8, x9, x10, x11"))
EXACT(movm, INTEGERS, "movmatrix.sync.aligned.m8n8.trans.b16 r0, a0;")

/* Integers */
#define COUNTS "and.b32 b0, b0, 127; and.b32 c0, c0, 63;"
#define BY_SIGN(sign) \
    EXACT(mad_wide_##sign, INTEGERS, "mad.wide." #sign "32 r, a0, b0, c" TO_64) \
    EXACT(mul_hi_##sign##32, INTEGERS, "mul.hi." #sign "32 r0, a0, b0; mad.hi." #sign "32 r1, a0, b0, c0;") \
    EXACT(mul_hi_##sign##64, INTEGERS, "mul.hi." #sign "64 r, a, b" TO_64) \
    EXACT(mul24_##sign, INTEGERS, "mul24.lo." #sign "32 r0, a0, b0; mul24.hi." #sign "32 r1, a0, b0;") \
    EXACT(divide_##sign##32, INTEGERS, "or.b32 b0, b0, 1; div." #sign "32 r0, a0, b0; rem." #sign "32 r1, a0, b0;") \
    EXACT(divide_##sign##64, INTEGERS, "or.b64 b, b, 1; div." #sign "64 r, a, b" TO_64) \
    EXACT(shr_##sign##32, INTEGERS, "shr." #sign "32 r1, a0, b0;" COUNTS "shr." #sign "32 r0, a0, b0;") \
    EXACT(shr_##sign##64, INTEGERS, COUNTS "shr." #sign "64 r, a, b0" TO_64) \
    EXACT(bfind_##sign, INTEGERS, "bfind." #sign "32 r0, a0; bfind.shiftamt." #sign "32 r1, a0;") \
    EXACT(bfe_##sign, INTEGERS, COUNTS "bfe." #sign "32 r0, a0, b0, c0; szext.clamp." #sign "32 r1, a0, c0;") \
    EXACT(extremes_##sign##32, INTEGERS, "min." #sign "32 r0, a0, b0; max." #sign "32 r1, a0, b0; max." #sign "32 r1, r1, c0;") \
    EXACT(add_min_##sign, INTEGERS, "add.s32 a0, a0, b0; min." #sign "32 r0, a0, c0;") \
    EXACT(extremes_##sign##16, INTEGERS, "min." #sign "16x2 r0, a0, b0; add." #sign "16x2 r1, a0, b0;") \
    EXACT(min_##sign##64, INTEGERS, "min." #sign "64 r, a, b" TO_64) \
    EXACT(setp_##sign##64, INTEGERS, "setp.le." #sign "64 p, a, b; setp.ne." #sign "64 q, a, c" BOTH) \
    EXACT(sad_##sign, INTEGERS, "sad." #sign "32 r0, a0, b0, c0;") \
    EXACT(dot_##sign, INTEGERS, "dp4a." #sign "32.s32 r0, a0, b0, c0; dp2a.hi." #sign "32.u32 r1, a0, b0, c0;") \
    EXACT(clamp_##sign, INTEGERS, "cvt.sat." #sign "8.s32 r0, a0; cvt.pack.sat." #sign "16.s32 r1, a0, b0;")
BY_SIGN(u)
BY_SIGN(s)
EXACT(add_carry, INTEGERS, "add.cc.u32 r0, a0, b0; addc.cc.u32 r0, a1, b1; addc.u32 r1, c0, c1;")
EXACT(sub_borrow, INTEGERS, "sub.cc.u32 r0, a0, b0; subc.cc.u32 r0, a1, b1; subc.u32 r1, c0, c1;")
EXACT(mad_carry, INTEGERS, "mad.lo.cc.u32 r0, a0, b0, c0; madc.hi.cc.u32 r0, a0, b0, c1; addc.u32 r1, a1, 0;")
EXACT(add3_64, INTEGERS, "add.s64 r, a, b; sub.s64 r, r, c" TO_64)
EXACT(mad_64, INTEGERS, "mad.lo.s64 r, a, b, c" TO_64)
EXACT(shift_add_64, INTEGERS, "shl.b64 a, a, 5; add.s64 r, a, b" TO_64)
EXACT(abs_neg, INTEGERS, "abs.s32 r0, a0; neg.s32 r1, b0;")
EXACT(shl_32, INTEGERS, "shl.b32 r1, a0, b0;" COUNTS "shl.b32 r0, a0, b0;")
EXACT(shl_64, INTEGERS, COUNTS "shl.b64 r, a, b0" TO_64)
EXACT(funnel_wrap, INTEGERS, "shf.l.wrap.b32 r0, a0, b0, c0; shf.r.wrap.b32 r1, a0, b0, c0;")
EXACT(funnel_clamp, INTEGERS, COUNTS "shf.l.clamp.b32 r0, a0, a1, c0; shf.r.clamp.b32 r1, a0, a1, c0;")
EXACT(prmt, INTEGERS, "prmt.b32 r0, a0, b0, c0;")
EXACT(prmt_extract, INTEGERS, "prmt.b32.f4e r0, a0, b0, c0; prmt.b32.b4e r1, a0, b0, c0;")
EXACT(prmt_replicate, INTEGERS, "prmt.b32.rc8 r0, a0, b0, c0; prmt.b32.rc16 r1, a0, b0, c0;")
EXACT(prmt_clamp, INTEGERS, "prmt.b32.ecl r0, a0, b0, c0; prmt.b32.ecr r1, a0, b0, c0;")
EXACT(lop3, INTEGERS, "lop3.b32 r0, a0, b0, c0, 0xe8; lop3.b32 r1, a0, b0, c0, 0x4b;")
EXACT(popc_clz, INTEGERS, "popc.b64 r0, a; clz.b64 r1, a;")
EXACT(brev_bfi, INTEGERS, COUNTS "brev.b32 r0, a0; bfi.b32 r1, a0, a1, b0, c0;")
EXACT(bmsk, INTEGERS, COUNTS "bmsk.clamp.b32 r0, b0, c0; bmsk.wrap.b32 r1, b0, c0;")
